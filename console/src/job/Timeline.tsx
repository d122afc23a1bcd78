import { Box, Grid, Group, Stack, Text, Timeline as Line } from "@mantine/core";
import { History, Lock } from "lucide-react";

import { type Api, api, type Job } from "../api/client";
import { usePaged } from "../api/queries";
import { t, word } from "../i18n";
import { duration, secondsBetween } from "../i18n/format";
import { Card, Dim, Mono } from "../ui/layout";
import { PagedRows, Pager } from "../ui/Rows";
import { Empty, Loaded } from "../ui/states";
import { Status, toneOf } from "../ui/Status";
import { Time } from "../ui/Time";
import { about } from "./history";
import { errorText } from "./operations";
import { stepStatus, waitingText } from "./steps";
import { PlanOutcome } from "./UpgradePlan";

function Step({ step, of }: { step: Api["Step"]; of: Api["Operation"] }) {
  const isToldBelow = of.upgrade_plan && step.error?.detail === of.error?.detail;
  return (
    <Box component="li" py={2}>
      <Group gap="xs" wrap="nowrap">
        <Text size="sm" w={96} flex="none">
          {word(step.kind)}
        </Text>
        <Status of={stepStatus(of, step)} />
        <Dim>
          {[
            step.started_at && duration(secondsBetween(step.started_at, step.ended_at)),
            step.claimed_by && t("on {server}", { server: step.claimed_by }),
          ]
            .filter(Boolean)
            .join(" · ")}
        </Dim>
      </Group>
      {step.waiting_for && <Dim>{waitingText(step)}</Dim>}
      {step.error && !isToldBelow && <Dim lines={3}>{step.error.detail}</Dim>}
    </Box>
  );
}

function Operation({ operation }: { operation: Api["Operation"] }) {
  const actor = operation.on_behalf_of
    ? t("{actor} for {user}", { actor: operation.actor, user: operation.on_behalf_of })
    : operation.actor;
  return (
    <Stack gap={4} component="article">
      <Group gap="xs">
        <Text fw={600} lh={1}>
          {word(operation.kind)}
          {operation.version !== null && ` v${operation.version}`}
        </Text>
        <Status of={operation.status} />
        {!operation.ended_at && (
          <Group gap={4} c="var(--info)" fz="xs">
            <Lock size={12} />
            {t("Holds the lock. Deadline:")} <Time at={operation.deadline_at} />
          </Group>
        )}
      </Group>
      <Dim>
        {actor} · <Time at={operation.accepted_at} exact /> ·{" "}
        {duration(secondsBetween(operation.accepted_at, operation.ended_at))}
      </Dim>
      <Box component="ol" m={0} p={0} style={{ listStyle: "none" }}>
        {operation.steps.map((step, at) => (
          <Step key={at} step={step} of={operation} />
        ))}
      </Box>
      {operation.error && (
        <Text
          size="sm"
          c="var(--bad)"
          lineClamp={5}
          title={operation.error.detail}
          style={{ overflowWrap: "anywhere" }}
        >
          {errorText(operation)}
        </Text>
      )}
      {operation.notice && <Text size="sm">{operation.notice.detail}</Text>}
      {operation.snapshot && (
        <Dim>
          <Mono>{operation.snapshot.path}</Mono>
        </Dim>
      )}
      <PlanOutcome operation={operation} />
    </Stack>
  );
}

export function Timeline({ job }: { job: Job }) {
  const { key, path } = about(job);
  const operations = usePaged(
    [...key, "operations"],
    (query) => api.GET("/projects/{project}/jobs/{name}/operations", { params: { path, query } }),
    { limit: 10, everyS: job.operation ? 1 : undefined },
  );
  const events = usePaged(
    [...key, "events"],
    (query) => api.GET("/projects/{project}/jobs/{name}/events", { params: { path, query } }),
    { limit: 15 },
  );
  return (
    <Grid>
      <Grid.Col span={{ base: 12, md: 7 }}>
        <Card
          title={t("Operations")}
          actions={
            <Dim>
              {job.operation
                ? t("{actor} holds the lock", { actor: job.operation.actor })
                : t("Nobody holds the lock")}
            </Dim>
          }
          flush
        >
          <Loaded query={operations.query}>
            {({ items }) =>
              items.length ? (
                <Line m="md" bulletSize={14} lineWidth={2}>
                  {items.map((operation) => (
                    <Line.Item
                      key={operation.id}
                      data-tone={toneOf(operation.status)}
                      styles={{ itemBullet: { borderColor: "var(--tone)" } }}
                    >
                      <Operation operation={operation} />
                    </Line.Item>
                  ))}
                </Line>
              ) : (
                <Empty
                  icon={History}
                  title={t("No operations yet")}
                  text={t("Each start, stop, restart and savepoint shows here, step by step.")}
                />
              )
            }
          </Loaded>
          <Pager paged={operations} />
        </Card>
      </Grid.Col>
      <Grid.Col span={{ base: 12, md: 5 }}>
        <Card title={t("Events")} flush>
          <PagedRows
            paged={events}
            columns={[
              { title: t("Time"), cell: (event) => <Time at={event.at} />, width: 110 },
              {
                title: t("Event"),
                cell: (event) => (
                  <>
                    {event.type === "state_changed" && event.to ? <Status of={event.to} /> : word(event.type)}
                    <Dim lines={2}>{event.reason.detail}</Dim>
                  </>
                ),
              },
            ]}
          />
        </Card>
      </Grid.Col>
    </Grid>
  );
}
