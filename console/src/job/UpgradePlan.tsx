/** What an upgrade does to state, operator by operator. */

import "./UpgradePlan.css";

import { Anchor, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";

import type { Api } from "../api/client";
import { t, word } from "../i18n";
import { Dim } from "../ui/layout";
import { Notice } from "../ui/states";
import { Status, type Tone } from "../ui/Status";
import { atStake, type Operator, type Plan, theRest, toneOfPlan, withoutFields } from "./plans";

type OnLine = (line: number) => void;

const SHORT_PLAN = 3;
const TONES: Record<string, Tone> = { kept: "ok", new: "info", dropped: "bad", changed: "bad" };

function Line({ line, onLine }: { line: number | null; onLine?: OnLine }) {
  if (line === null) return <span />;
  // A number would be written with a thousands separator, which the editor's gutter does not have.
  const label = t("Line {line}", { line: String(line) });
  return onLine ? (
    <Anchor component="button" type="button" size="xs" onClick={() => onLine(line)}>
      {label}
    </Anchor>
  ) : (
    <Dim>{label}</Dim>
  );
}

function OldLine({ line, version }: { line: number; version: number | null }) {
  return (
    <Dim>
      {version
        ? t("Line {line} of v{version}", { line: String(line), version: String(version) })
        : t("Line {line} of the old script", { line: String(line) })}
    </Dim>
  );
}

function Entry({ status, line, children }: { status: ReactNode; line?: ReactNode; children: ReactNode }) {
  return (
    <li>
      {status}
      {line ?? <span />}
      <div>{children}</div>
    </li>
  );
}

function OperatorEntry({ of, plan, onLine }: { of: Operator; plan: Plan; onLine?: OnLine }) {
  const { name, line, state, why, uncertain } = of;
  return (
    <Entry
      status={
        <Status tone={uncertain ? "warn" : (TONES[state] ?? "idle")}>
          {uncertain ? t("Uncertain") : word(state)}
        </Status>
      }
      line={
        state === "dropped" && line !== null ? (
          <OldLine line={line} version={plan.from_version} />
        ) : (
          <Line line={line} onLine={onLine} />
        )
      }
    >
      <Text size="sm" fw={550}>
        {name}
      </Text>
      <Dim>{why}</Dim>
    </Entry>
  );
}

/** What is at stake, then the notes and warnings, and then `others`. */
function Entries({ plan, others = [], onLine }: { plan: Plan; others?: Operator[]; onLine?: OnLine }) {
  const { notes = [], warnings = [] } = plan;
  if (![atStake(plan), notes, warnings, others].some((each) => each.length)) return null;
  const entry = (operator: Operator, at: number) => (
    <OperatorEntry key={at} of={operator} plan={plan} onLine={onLine} />
  );
  return (
    <ul className="plan">
      {atStake(plan).map(entry)}
      {notes.map(({ line, message }, at) => (
        <Entry
          key={at}
          status={<Status tone="warn">{t("Note")}</Status>}
          line={<Line line={line} onLine={onLine} />}
        >
          <Text size="sm">{withoutFields(message)}</Text>
        </Entry>
      ))}
      {warnings.map((warning, at) => (
        <Entry key={at} status={<Status of="warning" />}>
          <Text size="sm">{warning}</Text>
        </Entry>
      ))}
      {others.map(entry)}
    </ul>
  );
}

export function PlanVerdict({ plan, action }: { plan: Plan; action?: ReactNode }) {
  return (
    <Notice tone={toneOfPlan(plan)} action={action}>
      {withoutFields(plan.summary)}
    </Notice>
  );
}

/** With `onLine`, each line of the new script is a button. `brief` folds away what a long plan does not lose. */
export function UpgradePlan({ plan, onLine, brief }: { plan: Plan; onLine?: OnLine; brief?: boolean }) {
  const [unfolded, setUnfolded] = useState(false);
  const others = theRest(plan);
  const entries = atStake(plan).length + others.length + (plan.notes?.length ?? 0);
  const folded = brief && !unfolded && entries > SHORT_PLAN && others.length > 1;
  return (
    <Stack gap="sm" component="section" aria-label={t("Upgrade plan")}>
      <PlanVerdict plan={plan} />
      <Entries plan={plan} others={folded ? [] : others} onLine={onLine} />
      {folded && (
        <Anchor component="button" type="button" size="xs" ta="left" onClick={() => setUnfolded(true)}>
          {t("Show the {n} operators that lose nothing", { n: others.length })}
        </Anchor>
      )}
    </Stack>
  );
}

/** The state for which an operation was refused, or what it did other than keep state. */
export function PlanOutcome({ operation }: { operation: Api["Operation"] }) {
  const plan = operation.upgrade_plan;
  const refused = operation.error?.code === "state_incompatible";
  if (!plan || !(refused || operation.status === "succeeded")) return null;
  const operators = atStake(plan);
  const certain = operators.every(({ uncertain }) => !uncertain);
  const lost = refused ? t("State that it would have lost") : t("State that it dropped");
  return (
    <>
      {operators.length > 0 && (
        <Text size="sm" fw={600} mt={4}>
          {certain ? lost : t("State that was at stake")}
        </Text>
      )}
      <Entries plan={plan} />
    </>
  );
}
