/** Reading an upgrade plan. */

import type { Api } from "../api/client";
import type { Tone } from "../ui/Status";

export type Plan = Api["UpgradePlan"];
export type Operator = Api["OperatorPlan"];

const ADVICE = /\b(allow_(dropped|unknown)_state|(pass|start with) from_time)\b/;

const isAtStake = ({ state }: Operator) => state !== "kept" && state !== "new";

/** The operators whose state is lost, or may be. */
export const atStake = (plan: Plan) => (plan.operators ?? []).filter(isAtStake);

export const theRest = (plan: Plan) => (plan.operators ?? []).filter((each) => !isAtStake(each));

export function toneOfPlan(plan: Plan): Tone {
  if (plan.verdict === "keeps_state") return "ok";
  if (plan.verdict === "loses_state") return "bad";
  return plan.needs_acceptance ? "warn" : "info";
}

/** Leaves out the sentences that say which of the API's fields to pass, since a dialog asks for those here. */
export function withoutFields(text: string): string {
  const sentences = text.split(/(?<=\.) (?=[A-Z`])/);
  return sentences.filter((each) => !ADVICE.test(each)).join(" ") || text;
}
