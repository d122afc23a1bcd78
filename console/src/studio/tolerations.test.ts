import { expect, test } from "vitest";

import { asTaint, tolerationOf } from "./tolerations";

test.each([
  ["pool=flink:NoSchedule", { key: "pool", operator: "Equal", value: "flink", effect: "NoSchedule" }],
  ["example.com/spot", { key: "example.com/spot", operator: "Exists", value: "", effect: null }],
  ["gpu:NoExecute", { key: "gpu", operator: "Exists", value: "", effect: "NoExecute" }],
  ["empty=", { key: "empty", operator: "Equal", value: "", effect: null }],
])("%s is read and written back", (taint, toleration) => {
  expect(tolerationOf(taint)).toEqual(toleration);
  expect(asTaint(toleration)).toBe(taint);
});
