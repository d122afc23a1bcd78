/** Inputs that several forms share. */

import {
  ActionIcon,
  Button,
  Group,
  Input,
  Popover,
  Stack,
  TagsInput,
  type TagsInputProps,
  TextInput,
  type TextInputProps,
} from "@mantine/core";
import { useDebouncedCallback, useDebouncedValue } from "@mantine/hooks";
import { Clock, Plus, Search, X } from "lucide-react";
import { type ReactNode, useState } from "react";

import { names, useJobCounts, useJobSearch } from "../api/lists";
import { t } from "../i18n";
import { moment } from "../i18n/format";
import type { Filters } from "./filters";

/** A name goes into a route's path, where a slash or a dot alone would lead to another route. */
export const NAME = new RegExp(String.raw`^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.\-]{0,63}$`, "u");
export const NAME_RULE = t("Up to 64 letters, digits, - _ or . that begin with a letter or digit.");

export function NameInput(props: TextInputProps) {
  return (
    <TextInput
      label={t("Name")}
      required
      data-autofocus={props.disabled ? undefined : true}
      autoComplete="off"
      pattern={NAME.source}
      title={NAME_RULE}
      {...props}
    />
  );
}

export const USER_NAME = { pattern: String.raw`[\p{L}\p{N}][^\/\s]*`, title: undefined };

/** What a NumberInput holds, which is a string while it is empty. */
export type Typed = number | string;

export function numberOr<T>(typed: Typed, otherwise: T): number | T {
  return typed === "" ? otherwise : Number(typed);
}

/** Reports a pause in typing, and follows `value` when that changes for another reason, such as going back. */
export function SearchBox({
  value,
  onChange,
  label,
  ...props
}: Omit<TextInputProps, "onChange"> & { value: string; label: string; onChange: (text: string) => void }) {
  const [typed, setTyped] = useState<string>();
  const [seen, setSeen] = useState(value);
  const report = useDebouncedCallback(onChange, 250);
  if (value !== seen) {
    setSeen(value);
    if (!report.isPending()) setTyped(undefined);
  }
  return (
    <TextInput
      type="search"
      w={280}
      maxLength={200}
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={14} />}
      value={typed ?? value}
      onChange={({ currentTarget: { value: text } }) => {
        setTyped(text);
        report(text);
      }}
      {...props}
    />
  );
}

/** Sets the filters `since` and `until`. They are kept in UTC, so that a link means the same in another zone. */
export function PeriodFilter({ filters }: { filters: Filters }) {
  const local = (name: string) => {
    const time = filters.instant(name);
    return time ? moment(time) : "";
  };
  const [since, until] = [local("since"), local("until")];
  const field = (name: string, label: string, value: string) => (
    <TextInput
      label={label}
      type="datetime-local"
      step={1}
      defaultValue={value.replace(" ", "T")}
      onChange={({ currentTarget: { value: typed } }) =>
        filters.set({ [name]: Date.parse(typed) > 0 ? new Date(typed).toISOString() : null })
      }
    />
  );
  return (
    <Popover trapFocus returnFocus shadow="md" position="bottom-start">
      <Popover.Target>
        <Button variant="default" fw={400} leftSection={<Clock size={14} />}>
          {since || until ? `${since.slice(5, 16)} – ${until.slice(5, 16)}` : t("Any time")}
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap="xs">
          {field("since", t("From"), since)}
          {field("until", t("To"), until)}
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}

export function JobsInput({ project, ...props }: TagsInputProps & { project: string }) {
  const [typed, setTyped] = useState("");
  const [text] = useDebouncedValue(typed, 200);
  return (
    <TagsInput
      label={t("Jobs")}
      data={names(useJobSearch(project, text).data?.items)}
      searchValue={typed}
      onSearchChange={setTyped}
      {...props}
    />
  );
}

export function JobTagsInput({ project, ...props }: TagsInputProps & { project: string }) {
  return (
    <TagsInput label={t("Tags")} data={Object.keys(useJobCounts(project).data?.tags ?? {})} {...props} />
  );
}

type Cell = (column: string) => { size: "xs"; flex: number; placeholder: string; "aria-label": string };

/** Rows of inputs that can be added and removed. `cell` gives the props of the input in a column. */
export function RowsInput({
  label,
  description,
  count,
  nameOf = (at) => `${label} ${at + 1}`,
  onAdd,
  onRemove,
  children,
}: {
  label: string;
  description?: string;
  count: number;
  nameOf?: (at: number) => string;
  onAdd: () => void;
  onRemove: (at: number) => void;
  children: (at: number, cell: Cell) => ReactNode;
}) {
  return (
    <Input.Wrapper label={label} labelElement="div" size="xs" description={description}>
      <Stack gap={6} mt={4} align="flex-start">
        {Array.from({ length: count }, (_, at) => (
          <Group key={at} gap={6} wrap="nowrap" w="100%" align="flex-start">
            {children(at, (column) => ({
              size: "xs",
              flex: 1,
              placeholder: column,
              "aria-label": `${label}: ${column} ${at + 1}`,
            }))}
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label={t("Remove {name}", { name: nameOf(at) })}
              onClick={() => onRemove(at)}
            >
              <X size={14} />
            </ActionIcon>
          </Group>
        ))}
        <Button
          size="compact-xs"
          variant="default"
          leftSection={<Plus size={12} />}
          aria-label={`${t("Add")}: ${label}`}
          onClick={onAdd}
        >
          {t("Add")}
        </Button>
      </Stack>
    </Input.Wrapper>
  );
}

type Pairs = Record<string, string>;

/** Keys and values. The rows are its own, so that one can be blank or a repeat while it is being typed. */
export function PairsInput({
  value = {},
  onChange,
  ...props
}: {
  label: string;
  description?: string;
  value?: Pairs;
  onChange: (pairs: Pairs) => void;
}) {
  const [rows, setRows] = useState(Object.entries(value));
  function change(next: [string, string][]) {
    setRows(next);
    onChange(Object.fromEntries(next.map(([key, text]) => [key.trim(), text]).filter(([key]) => key)));
  }
  return (
    <RowsInput
      {...props}
      count={rows.length}
      nameOf={(at) => rows[at]?.[0] ?? ""}
      onAdd={() => setRows([...rows, ["", ""]])}
      onRemove={(at) => change(rows.toSpliced(at, 1))}
    >
      {(at, cell) => {
        const [key, text] = rows[at] ?? ["", ""];
        return (
          <>
            <TextInput
              {...cell(t("Key"))}
              flex={3}
              value={key}
              error={key && rows.findIndex(([other]) => other === key) < at ? t("It is given twice.") : null}
              onChange={(event) => change(rows.with(at, [event.currentTarget.value, text]))}
            />
            <TextInput
              {...cell(t("Value"))}
              flex={2}
              value={text}
              onChange={(event) => change(rows.with(at, [key, event.currentTarget.value]))}
            />
          </>
        );
      }}
    </RowsInput>
  );
}
