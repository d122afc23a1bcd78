/** The part of the start dialog that shows the upgrade plan, and asks for the acceptance that it needs. */

import { Button, Checkbox, Group, Loader, Radio, Stack } from "@mantine/core";
import { useEffect, useState } from "react";

import { api, type Job, Problem } from "../api/client";
import { useAnswer } from "../api/queries";
import { t } from "../i18n";
import { Dim } from "../ui/layout";
import { Notice } from "../ui/states";
import { about } from "./history";
import { atStake } from "./plans";
import { UpgradePlan } from "./UpgradePlan";

/** The Server refuses a loss that was not accepted, so a plan that is slow need not hold the dialog. */
const PATIENCE_MS = 10_000;

type Accepted = "dropped" | "unknown";

/** `source` is the state to plan for, or null for state of which no plan can be made. */
export function useAcceptance(job: Job, version: number, source: { snapshot_id?: string } | null) {
  const { path } = about(job);
  const asked = JSON.stringify([path, version, source, job.run?.id]);
  const query = useAnswer(
    ["upgrade-plan", asked],
    () =>
      api.GET("/projects/{project}/jobs/{name}/upgrade-plan", {
        params: { path, query: { version, ...source } },
      }),
    { enabled: source !== null, settled: true },
  );
  const [overdue, setOverdue] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setOverdue(asked), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [asked]);

  // An acceptance holds only for the plan that was in sight when it was given.
  const plan = query.data;
  const inSight = asked + JSON.stringify(plan);
  const [given, setGiven] = useState<{ of: string; accepted: Accepted[] }>();
  const accepted = given?.of === inSight ? given.accepted : [];
  // With nothing to list, the cluster restores what fits, and leave to drop the rest does not accept that risk.
  const isBlind = plan?.verdict === "unknown" && !atStake(plan).length;
  const isAccepted = isBlind ? accepted.includes("unknown") : accepted.length > 0;
  const awaited = query.isLoading && overdue !== asked;
  return {
    query,
    awaited,
    isBlind,
    accepted,
    accept: (chosen: Accepted[]) => setGiven({ of: inSight, accepted: chosen }),
    missing: awaited || Boolean(plan?.needs_acceptance && !isAccepted),
    fields: {
      allow_dropped_state: accepted.includes("dropped"),
      allow_unknown_state: accepted.includes("unknown"),
    },
  };
}

interface Props {
  of: ReturnType<typeof useAcceptance>;
  isSql: boolean;
}

function Question({ of: { query, awaited, isBlind, accepted, accept }, isSql }: Props) {
  const plan = query.data;
  const box = (value: Accepted, label: string, description: string) => (
    <Checkbox
      label={label}
      description={description}
      checked={accepted.includes(value)}
      onChange={({ currentTarget }) =>
        accept(currentTarget.checked ? [...accepted, value] : accepted.filter((each) => each !== value))
      }
    />
  );
  const risk = t("If its meaning has changed, the results will be wrong, and nothing will fail to show it.");
  const listsLosses = plan?.needs_acceptance && !isBlind;
  if (listsLosses && plan.verdict === "unknown")
    return (
      <Radio.Group
        label={t("What to do with the state that Sloth is not sure of")}
        value={accepted[0] ?? null}
        onChange={(chosen) => accept([chosen as Accepted])}
      >
        <Stack gap="xs" mt={6}>
          <Radio value="unknown" label={t("Restore it")} description={risk} />
          <Radio
            value="dropped"
            label={t("Drop it")}
            description={t("Those operators start empty. All other state is kept.")}
          />
        </Stack>
      </Radio.Group>
    );
  if (listsLosses)
    return box(
      "dropped",
      t("Drop the state of {n} operator|Drop the state of {n} operators", { n: atStake(plan).length }),
      t("What is not listed as kept starts empty. Without this, the job is left as it is."),
    );
  if (awaited || (plan && isSql && plan.verdict === "keeps_state")) return null;
  return (
    <>
      {(plan ? plan.needs_acceptance : isSql) &&
        box("unknown", t("Restore state that Sloth is not sure of"), risk)}
      {box(
        "dropped",
        t("Drop state that no longer fits"),
        t("State of operators that this version lacks is lost. Without this, such a start is refused."),
      )}
    </>
  );
}

export function Acceptance({ of, isSql }: Props) {
  const { query, awaited } = of;
  const isInvalid = query.error instanceof Problem && query.error.code === "invalid_sql";
  const stillSafe = t("You can go on without it. Sloth refuses to lose state unless you accept that.");
  return (
    <>
      {query.isLoading && (
        <Group gap="xs" wrap="nowrap" role="status" aria-busy>
          <Loader size={14} flex="none" />
          <Dim>
            {t("Making the upgrade plan.")} {!awaited && stillSafe}
          </Dim>
        </Group>
      )}
      {query.error && !query.data && (
        <Notice
          tone="warn"
          action={
            <Button size="compact-xs" variant="default" onClick={() => query.refetch()}>
              {t("Try again")}
            </Button>
          }
        >
          <b>{t("There is no upgrade plan.")}</b> {!isInvalid && stillSafe}
          <span className="line">{query.error.message}</span>
        </Notice>
      )}
      {query.data && <UpgradePlan plan={query.data} brief />}
      <Question of={of} isSql={isSql} />
    </>
  );
}
