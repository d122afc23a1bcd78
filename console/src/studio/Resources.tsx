/** A job's `resources`. A field that is left empty is left out, so that it has the Server's default. */

import { Autocomplete, NumberInput, SimpleGrid, TagsInput, TextInput } from "@mantine/core";
import type { ChangeEvent } from "react";

import type { Spec } from "../api/client";
import { useProjects } from "../api/lists";
import type { Traits } from "../api/traits";
import { t } from "../i18n";
import { numberOr, PairsInput, type Typed } from "../ui/fields";
import { asTaint, tolerationOf } from "./tolerations";

type Fields = NonNullable<Spec["resources"]>;

interface Props {
  resources: Fields;
  set: (fields: Fields) => void;
}

const small = { size: "xs" } as const;
const whole = { ...small, allowDecimal: false, allowNegative: false };
const unlessEmpty = <T extends object>(value: T) => (Object.keys(value).length ? value : undefined);

function Size({ resources, set }: Props) {
  const memory = (name: "jobmanager_memory" | "taskmanager_memory") => ({
    ...small,
    value: resources[name] ?? "",
    onChange: (event: ChangeEvent<HTMLInputElement>) =>
      set({ [name]: event.currentTarget.value || undefined }),
  });
  return (
    <SimpleGrid cols={2} spacing="xs">
      <TextInput label={t("JobManager memory")} placeholder="1g" {...memory("jobmanager_memory")} />
      <TextInput label={t("TaskManager memory")} placeholder="2g" {...memory("taskmanager_memory")} />
      <NumberInput
        {...whole}
        label={t("Slots a TaskManager")}
        placeholder="1"
        value={resources.slots_per_taskmanager ?? ""}
        onChange={(typed) => set({ slots_per_taskmanager: numberOr(typed, undefined) })}
      />
    </SimpleGrid>
  );
}

function Queue({ project, resources, set }: Props & { project: string }) {
  const granted = useProjects().data?.find(({ name }) => name === project)?.queues ?? [];
  return (
    <SimpleGrid cols={2} spacing="xs">
      <Autocomplete
        {...small}
        label={t("Queue")}
        placeholder="default"
        data={[...new Set(granted.map((queue) => queue.replace(/.*:/, "")))]}
        value={resources.queue ?? ""}
        onChange={(queue) => set({ queue: queue || undefined })}
      />
      <NumberInput
        {...whole}
        label={t("Priority")}
        placeholder="0"
        value={resources.priority ?? ""}
        onChange={(typed) => set({ priority: numberOr(typed, undefined) })}
      />
    </SimpleGrid>
  );
}

function Pods({ resources, set }: Props) {
  // The input keeps its own text, or the "0.0" on the way to 0.05 would become 0.
  const cpu = (name: "jobmanager_cpu" | "taskmanager_cpu") => ({
    ...small,
    allowNegative: false,
    step: 0.5,
    placeholder: t("The cluster's"),
    defaultValue: resources[name] ?? "",
    onChange: (typed: Typed) => set({ [name]: numberOr(typed, undefined) }),
  });
  return (
    <>
      <SimpleGrid cols={2} spacing="xs">
        <NumberInput label={t("JobManager CPU")} {...cpu("jobmanager_cpu")} />
        <NumberInput label={t("TaskManager CPU")} {...cpu("taskmanager_cpu")} />
      </SimpleGrid>
      <PairsInput
        label={t("Node selector")}
        value={resources.node_selector}
        onChange={(pairs) => set({ node_selector: unlessEmpty(pairs) })}
      />
      <TagsInput
        {...small}
        label={t("Tolerations")}
        placeholder="key=value:NoSchedule"
        value={(resources.tolerations ?? []).map(asTaint)}
        onChange={(taints) => set({ tolerations: unlessEmpty(taints.map(tolerationOf)) })}
      />
      <PairsInput
        label={t("Pod labels")}
        value={resources.labels}
        onChange={(pairs) => set({ labels: unlessEmpty(pairs) })}
      />
    </>
  );
}

/** What a job brings from another kind of cluster stays in sight, so that it can be removed. */
export function Resources({ project, traits, ...props }: Props & { project: string; traits: Traits }) {
  const { queue = "default", priority, ...rest } = props.resources;
  const ofPods = [
    rest.jobmanager_cpu,
    rest.taskmanager_cpu,
    rest.node_selector,
    rest.tolerations,
    rest.labels,
  ];
  const hasQueue = traits.dedicated && (queue !== "default" || Boolean(priority));
  return (
    <>
      {traits.dedicated && <Size {...props} />}
      {(traits.queues || hasQueue) && <Queue project={project} {...props} />}
      {(traits.pods || ofPods.some((field) => field != null)) && <Pods {...props} />}
    </>
  );
}
