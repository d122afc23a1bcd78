import { Box, Button, Group, Loader, Stack, Tabs, Text, UnstyledButton } from "@mantine/core";
import { useHotkeys } from "@mantine/hooks";
import { lazy, type ReactNode, Suspense, useRef, useState } from "react";

import type { Api } from "../api/client";
import { t, word } from "../i18n";
import { atStake, toneOfPlan } from "../job/plans";
import { PlanVerdict, UpgradePlan } from "../job/UpgradePlan";
import { Code, Dim } from "../ui/layout";
import { Failure, Loading } from "../ui/states";
import { Status } from "../ui/Status";
import { type Checking, useCheck, useKnown, useUpgradePlan } from "./checking";
import { Debug } from "./Debug";
import type { Change, Draft } from "./drafts";
import { Editor, type EditorHandle } from "./Editor";

// The graph library is large, and few open this tab.
const Lineage = lazy(async () => ({ default: (await import("./Lineage")).Lineage }));

function Verdict({ checking: { result, underWay, query } }: { checking: Checking }) {
  if (underWay)
    return (
      <>
        <Loader size={12} />
        <Dim>{t("Checking")}</Dim>
      </>
    );
  if (!result || query.error) return null;
  const errors = result.problems.filter(({ severity }) => severity === "error").length;
  return (
    <>
      <Dim>Flink {result.flink}</Dim>
      <Status tone={errors ? "bad" : "ok"}>
        {errors ? t("{n} error|{n} errors", { n: errors }) : t("Valid")}
      </Status>
    </>
  );
}

function Problems({
  of,
  onChoose,
}: {
  of: Api["SqlProblem"][];
  onChoose: (problem: Api["SqlProblem"]) => void;
}) {
  if (!of.length)
    return (
      <Box p="md">
        <Dim>{t("Flink's planner finds nothing wrong.")}</Dim>
      </Box>
    );
  return (
    <Stack gap={0} py={6}>
      {of.map((problem, at) => (
        <UnstyledButton key={at} px="md" py={6} onClick={() => onChoose(problem)}>
          <Group gap="sm" wrap="nowrap" align="baseline">
            <Status of={problem.severity}>{word(problem.severity)}</Status>
            <Text size="xs" c="dimmed" flex="none">
              {t("Line {line}, column {column}", { line: problem.line, column: problem.column })}
            </Text>
            <Text size="sm" className="line" style={{ overflowWrap: "anywhere" }}>
              {problem.message}
            </Text>
          </Group>
        </UnstyledButton>
      ))}
    </Stack>
  );
}

export function Script({ project, draft, change }: { project: string; draft: Draft; change: Change }) {
  const checking = useCheck(project, draft.spec);
  const upgrade = useUpgradePlan(project, draft, checking);
  const editor = useRef<EditorHandle>(null);
  const [tab, setTab] = useState<string | null>("problems");
  useHotkeys([["mod+Enter", () => setTab("debug")]], [], true);

  function afterCheck(show: (result: Api["Check"]) => ReactNode): ReactNode {
    if (checking.blank)
      return (
        <Box p="md">
          <Dim>{t("Write a script. It is checked as you type.")}</Dim>
        </Box>
      );
    if (checking.query.error) return <Failure query={checking.query} />;
    return checking.result ? show(checking.result) : <Loading />;
  }
  const mendFirst = (
    <Box p="md">
      <Dim>{t("Fix the script's errors first.")}</Dim>
    </Box>
  );
  function showUpgrade(): ReactNode {
    if (upgrade.query.error) return <Failure query={upgrade.query} />;
    if (!upgrade.plan) return <Loading />;
    return (
      <Box p="sm" aria-busy={upgrade.stale} opacity={upgrade.stale ? 0.6 : 1}>
        <UpgradePlan plan={upgrade.plan} onLine={goToLine} />
      </Box>
    );
  }
  function goToLine(line: number) {
    const indent = (draft.spec.sql ?? "").split(/\r\n?|\n/)[line - 1]?.search(/\S/) ?? 0;
    editor.current?.goTo({ line, column: indent + 1 });
  }
  const panel = { flex: 1, mih: 0, style: { overflow: "auto" } };

  return (
    <>
      <div className="script">
        <Editor
          ref={editor}
          label={t("SQL")}
          hint={t(
            "CREATE TABLE …; INSERT INTO … SELECT …;   Ctrl-Space completes. Ctrl-S saves. Esc, then Tab, leaves the editor.",
          )}
          value={draft.spec.sql ?? ""}
          onChange={(sql) => change(({ spec }) => ({ spec: { ...spec, sql } }))}
          known={useKnown(project)}
          checked={checking.result}
        />
      </div>
      <Tabs
        value={tab}
        onChange={setTab}
        keepMountedMode="display-none"
        flex={1}
        mih={0}
        display="flex"
        pos="relative"
        style={{ flexDirection: "column" }}
      >
        <Tabs.List flex="none">
          <Tabs.Tab value="problems">
            {t("Problems")}
            {Boolean(checking.result?.problems.length) && ` (${checking.result?.problems.length})`}
          </Tabs.Tab>
          {upgrade.applies && (
            <Tabs.Tab value="state">
              {t("State")}
              {upgrade.plan?.needs_acceptance && (
                <Text span inherit data-tone={toneOfPlan(upgrade.plan)} c="var(--tone)">
                  {` (${atStake(upgrade.plan).length || "?"})`}
                </Text>
              )}
            </Tabs.Tab>
          )}
          <Tabs.Tab value="debug">{t("Debug")}</Tabs.Tab>
          <Tabs.Tab value="plan">{t("Plan")}</Tabs.Tab>
          <Tabs.Tab value="lineage">{t("Lineage")}</Tabs.Tab>
        </Tabs.List>
        <Group gap="xs" pos="absolute" top={7} right={14} role="status" aria-label={t("Check")}>
          <Verdict checking={checking} />
        </Group>
        <Tabs.Panel value="problems" {...panel}>
          {upgrade.plan?.needs_acceptance && (
            <Box px="sm" pt="sm">
              <PlanVerdict
                plan={upgrade.plan}
                action={
                  <Button size="compact-xs" variant="default" onClick={() => setTab("state")}>
                    {t("Show the operators")}
                  </Button>
                }
              />
            </Box>
          )}
          {afterCheck(({ problems }) => (
            <Problems of={problems} onChoose={(problem) => editor.current?.goTo(problem)} />
          ))}
        </Tabs.Panel>
        {upgrade.applies && (
          <Tabs.Panel value="state" {...panel}>
            {tab === "state" && afterCheck(({ valid }) => (valid ? showUpgrade() : mendFirst))}
          </Tabs.Panel>
        )}
        <Tabs.Panel value="debug" {...panel}>
          <Debug
            project={project}
            draft={draft}
            change={change}
            checking={checking}
            shown={tab === "debug"}
          />
        </Tabs.Panel>
        <Tabs.Panel value="plan" {...panel}>
          {tab === "plan" && afterCheck(({ plan }) => (plan ? <Code height="none">{plan}</Code> : mendFirst))}
        </Tabs.Panel>
        <Tabs.Panel value="lineage" {...panel}>
          {tab === "lineage" &&
            afterCheck(({ lineage }) =>
              lineage ? (
                <Suspense fallback={<Loading />}>
                  <Lineage of={lineage} />
                </Suspense>
              ) : (
                mendFirst
              ),
            )}
        </Tabs.Panel>
      </Tabs>
    </>
  );
}
