/** What an upgrade does to state, operator by operator. */

import "./UpgradePlan.css";

import { Anchor, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";

import type { Api } from "../api/client";
import { t, word } from "../i18n";
import { Dim } from "../ui/layout";
import { Notice } from "../ui/states";
import { Status, type Tone } from "../ui/Status";
import { atStake, type Operator, type Plan, theRest, toneOfPlan, withoutFields } from "./plans";

type OnLine = (line: number) => void;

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

function Entries({ plan, operators, onLine }: { plan: Plan; operators: Operator[]; onLine?: OnLine }) {
  const { notes = [], warnings = [] } = plan;
  if (!(operators.length || notes.length || warnings.length)) return null;
  const row = (key: string, status: ReactNode, line: ReactNode, text: ReactNode) => (
    <li key={key}>
      {status}
      {line}
      <div>{text}</div>
    </li>
  );
  const ofOperator = ({ name, line, state, why, uncertain }: Operator) =>
    [
      uncertain ? (
        <Status tone="warn">{t("Uncertain")}</Status>
      ) : (
        <Status tone={TONES[state] ?? "idle"}>{word(state)}</Status>
      ),
      state === "dropped" && line !== null ? (
        <OldLine line={line} version={plan.from_version} />
      ) : (
        <Line line={line} onLine={onLine} />
      ),
      <>
        <Text size="sm" fw={550}>
          {name}
        </Text>
        <Dim>{withoutFields(why)}</Dim>
      </>,
    ] as const;
  return (
    <ul className="plan">
      {operators.map((operator, at) => row(`operator ${at}`, ...ofOperator(operator)))}
      {notes.map(({ line, message }, at) =>
        row(
          `note ${at}`,
          <Status tone="warn">{t("Note")}</Status>,
          <Line line={line} onLine={onLine} />,
          <Text size="sm">{message}</Text>,
        ),
      )}
      {warnings.map((warning, at) =>
        row(`warning ${at}`, <Status of="warning" />, <span />, <Text size="sm">{warning}</Text>),
      )}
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

/** What is at stake comes first. With `onLine`, each line of the new script is a button. */
export function UpgradePlan({ plan, onLine }: { plan: Plan; onLine?: OnLine }) {
  return (
    <Stack gap="sm" component="section" aria-label={t("Upgrade plan")}>
      <PlanVerdict plan={plan} />
      <Entries plan={plan} operators={[...atStake(plan), ...theRest(plan)]} onLine={onLine} />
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
      <Entries plan={plan} operators={operators} />
    </>
  );
}
