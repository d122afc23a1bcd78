/** What the Server knows that helps in writing a script. */

import { useDebouncedValue } from "@mantine/hooks";
import { useMemo } from "react";

import { answer, type Api, api, inProject, named, type Spec } from "../api/client";
import { names, useConnectors, useSecrets, useVariables } from "../api/lists";
import { useAll, useAnswer } from "../api/queries";
import { hasRun, useJob } from "../job/history";
import type { Known } from "./completion";
import type { Draft } from "./drafts";

const PAUSE_MS = 450;
const FLINKS_OWN = ["blackhole", "datagen", "filesystem", "print"];

export function useKnown(project: string): Known {
  const tables = useAll(["tables", project], (query) =>
    api.GET("/projects/{project}/tables", { params: { path: { project }, query } }),
  ).data;
  const [variables, secrets, connectors] = [
    useVariables(project).data,
    useSecrets(project).data,
    useConnectors().data,
  ];
  return useMemo(
    () => ({
      tables: tables ?? [],
      variables: names(variables),
      secrets: names(secrets),
      connectors: [...new Set([...FLINKS_OWN, ...names(connectors)])],
    }),
    [tables, variables, secrets, connectors],
  );
}

export function scriptOf({ sql, flink, cluster, libraries, config, variables }: Spec): Api["Script"] {
  return { sql: sql ?? "", flink, cluster, libraries, config, variables };
}

/** Checks the script in each pause of the typing. */
export function useCheck(project: string, spec: Spec) {
  const typed = JSON.stringify(scriptOf(spec));
  const [paused] = useDebouncedValue(typed, PAUSE_MS);
  const script = useMemo(() => JSON.parse(paused) as Api["Script"], [paused]);
  const blank = !script.sql.trim();
  async function check() {
    return {
      data: {
        ...(await answer(api.POST("/projects/{project}/sql/check", { ...inProject(project), body: script }))),
        sql: script.sql,
        script,
      },
    };
  }
  const query = useAnswer(["check", project, paused], check, { enabled: !blank, keep: true, settled: true });
  return {
    query,
    blank,
    result: blank ? undefined : query.data,
    underWay: !blank && (query.isFetching || typed !== paused),
  };
}

export type Checking = ReturnType<typeof useCheck>;

/** Plans each script that the check has found valid, if it is that of a job which has run. */
export function useUpgradePlan(project: string, { name, saved }: Draft, checking: Checking) {
  const job = useJob(project, name, Boolean(saved)).data;
  const applies = Boolean(saved && job && hasRun(job));
  const script = checking.result?.valid && !checking.query.error ? checking.result.script : undefined;
  const query = useAnswer(
    ["upgrade-plan", project, name, job?.run?.id, script],
    () =>
      api.POST("/projects/{project}/jobs/{name}/upgrade-plan", {
        ...named(project, name),
        body: script as Api["Script"],
      }),
    { enabled: applies && Boolean(script), keep: true, settled: true },
  );
  return {
    applies,
    query,
    plan: applies && script ? query.data : undefined,
    /** The plan in hand is of an earlier text. */
    stale: checking.underWay || query.isPlaceholderData,
  };
}
