/** Sending an action, and telling how it ended, on whichever page the user is by then. */

import { randomId } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";

import { answer, type Api, api, type Job, Problem } from "../api/client";
import { readAgain } from "../api/queries";
import { t, word } from "../i18n";
import { withoutFields } from "./plans";

const LOOK_EVERY_MS = 700;

/** With this key a proxy may safely repeat the request at another Server. */
export const once = () => ({ "idempotency-key": `${randomId("console-")}-${Date.now()}` });

export const onJob = ({ project, name }: Job) => ({ path: { project, name }, header: once() });

async function ending(operation: Api["Operation"]): Promise<Api["Operation"]> {
  let latest = operation;
  while (!latest.ended_at) {
    await new Promise((resume) => setTimeout(resume, LOOK_EVERY_MS));
    latest = await answer(api.GET("/operations/{id}", { params: { path: { id: operation.id } } })).catch(
      (error: unknown) => {
        if (error instanceof Problem && [401, 403, 404].includes(error.status)) throw error;
        return operation;
      },
    );
  }
  return latest;
}

/** The start dialog asks for the acceptance that the Server's own words name as a field. */
export function errorText({ error, upgrade_plan }: Api["Operation"]): string | undefined {
  if (!(error?.code === "state_incompatible" && upgrade_plan?.needs_acceptance)) return error?.detail;
  return `${withoutFields(error.detail)} ${t("To go ahead, start or restart this job again and accept its upgrade plan.")}`;
}

export function follow({ data: operation }: { data?: Api["Operation"] }): void {
  if (!operation) return;
  const notice = { id: operation.id, title: `${word(operation.kind)}: ${operation.job}` };
  notifications.show({ ...notice, message: t("Under way"), loading: true, autoClose: false });
  function finish(well: boolean, message: string, toBeRead = !well) {
    const ended = {
      ...notice,
      message,
      loading: false,
      color: well ? "green" : "red",
      autoClose: !toBeRead && 4000,
    };
    // It may have been closed meanwhile, and a failure must still be seen.
    notifications.show(ended);
    notifications.update(ended);
    readAgain();
  }
  ending(operation).then(
    (ended) => {
      const said = errorText(ended) ?? ended.notice?.detail;
      finish(ended.status === "succeeded", said ?? word(ended.status), Boolean(said));
    },
    (error: Error) => finish(false, error.message),
  );
}
