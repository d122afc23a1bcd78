// How the kinds of cluster differ. Only the form that registers a cluster asks for its kind.

import type { Api } from "./client";

export interface Traits {
  /** Each run has a Flink cluster of its own, which its job sizes and ships files to. */
  dedicated: boolean;
  warm: boolean;
  /** A run goes into a queue that its job names. */
  queues: boolean;
  /** A run is made of pods, in its project's namespace. */
  pods: boolean;
}

const NONE: Traits = { dedicated: false, warm: false, queues: false, pods: false };
const TRAITS: Partial<Record<string, Traits>> = {
  session: NONE,
  yarn: { dedicated: true, warm: true, queues: true, pods: false },
  kubernetes: { dedicated: true, warm: true, queues: false, pods: true },
} satisfies Record<Api["ClusterKind"], Traits>;

export function traitsOf(cluster: { kind: string } | undefined): Traits {
  return (cluster && TRAITS[cluster.kind]) ?? NONE;
}
