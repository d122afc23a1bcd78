import { Button, CloseButton, Group, NumberInput, Select, Text, TextInput } from "@mantine/core";
import { useListState } from "@mantine/hooks";
import { Plus } from "lucide-react";

import { type Api, api, ifUnchanged } from "../api/client";
import { names } from "../api/lists";
import { traitsOf } from "../api/traits";
import { t, word } from "../i18n";
import { Form } from "../ui/dialogs";
import { numberOr } from "../ui/fields";
import { Card, Dim, Mono } from "../ui/layout";
import { Rows } from "../ui/Rows";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";

type Entry = Api["PoolEntry"];

/** What it has no field for stays as it is. */
function EntryFields({
  entry,
  namespaces,
  onChange,
  onRemove,
}: {
  entry: Entry;
  namespaces?: string[];
  onChange: (entry: Entry) => void;
  onRemove: () => void;
}) {
  const { resources = {} } = entry;
  const size = (fields: Entry["resources"]) => onChange({ ...entry, resources: { ...resources, ...fields } });
  const whole = { size: "xs", placeholder: "1", allowDecimal: false, allowNegative: false };
  return (
    <Group gap="xs" wrap="nowrap" align="flex-end">
      <NumberInput
        {...whole}
        label={t("Warm clusters")}
        value={entry.count ?? ""}
        onChange={(typed) => onChange({ ...entry, count: numberOr(typed, undefined) })}
      />
      <NumberInput
        {...whole}
        label={t("Parallelism")}
        value={entry.parallelism ?? ""}
        onChange={(typed) => onChange({ ...entry, parallelism: numberOr(typed, undefined) })}
      />
      <NumberInput
        {...whole}
        label={t("Slots a TaskManager")}
        value={resources.slots_per_taskmanager ?? ""}
        onChange={(typed) => size({ slots_per_taskmanager: numberOr(typed, undefined) })}
      />
      <TextInput
        size="xs"
        label={t("TaskManager memory")}
        placeholder="2g"
        value={resources.taskmanager_memory ?? ""}
        onChange={(event) => size({ taskmanager_memory: event.currentTarget.value || undefined })}
      />
      {namespaces ? (
        <Select
          size="xs"
          label={t("Namespace")}
          allowDeselect={false}
          data={namespaces}
          value={entry.user}
          onChange={(user) => onChange({ ...entry, user })}
        />
      ) : (
        <TextInput
          size="xs"
          label={t("Queue")}
          placeholder="default"
          value={resources.queue ?? ""}
          onChange={(event) => size({ queue: event.currentTarget.value || undefined })}
        />
      )}
      <CloseButton aria-label={t("Remove")} onClick={onRemove} />
    </Group>
  );
}

export function PoolForm({ cluster }: { cluster: Api["Cluster"] }) {
  const [entries, list] = useListState<Entry>(cluster.warm_pool);
  const namespaces = cluster.kubernetes ? names(cluster.kubernetes.namespaces) : undefined;
  return (
    <Form
      label={t("Save")}
      submit={() =>
        api.PUT("/clusters/{name}/warm-pool", {
          params: { path: { name: cluster.name } },
          ...ifUnchanged(cluster),
          body: { warm_pool: entries },
        })
      }
    >
      <Text size="sm">
        {t(
          "A warm cluster is an empty Flink cluster that waits for one job of its size, which then starts at once. It holds its CPU and memory while it waits.",
        )}
      </Text>
      {entries.map((entry, at) => (
        <EntryFields
          key={at}
          entry={entry}
          namespaces={namespaces}
          onChange={(changed) => list.setItem(at, changed)}
          onRemove={() => list.remove(at)}
        />
      ))}
      <Group>
        <Button
          size="xs"
          variant="default"
          leftSection={<Plus size={14} />}
          onClick={() => list.append({ user: namespaces?.[0] })}
        >
          {t("Add")}
        </Button>
      </Group>
    </Form>
  );
}

export function WarmClusters({ clusters }: { clusters: Api["Cluster"][] }) {
  const spares = clusters.flatMap((cluster) =>
    (cluster.spares ?? []).map((spare) => ({
      ...spare,
      cluster: cluster.name,
      place: traitsOf(cluster).pods ? spare.user : spare.resources.queue,
    })),
  );
  return (
    spares.length > 0 && (
      <Card title={t("Warm clusters")} flush>
        <Rows
          rows={spares}
          columns={[
            {
              title: t("Cluster"),
              cell: (spare) => (
                <>
                  {spare.cluster}
                  <Dim>
                    <Mono>{spare.application_id}</Mono>
                  </Dim>
                </>
              ),
            },
            {
              title: t("State"),
              cell: ({ state, error }) => (
                <>
                  <Status tone={error ? "bad" : state === "ready" ? "ok" : "info"}>{word(state)}</Status>
                  <Dim lines={2}>{error?.detail}</Dim>
                </>
              ),
            },
            {
              title: t("Size"),
              cell: ({ slots, resources, flink }) =>
                `${t("{n} slot|{n} slots", { n: slots })} · ${resources.taskmanager_memory} · Flink ${flink}`,
            },
            { title: t("Queue or namespace"), cell: (spare) => spare.place },
            { title: t("For"), cell: (spare) => (spare.operation_id ? t("Restart") : t("Warm pool")) },
            { title: t("Since"), cell: (spare) => <Time at={spare.since} /> },
          ]}
        />
      </Card>
    )
  );
}
