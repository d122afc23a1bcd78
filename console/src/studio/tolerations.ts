/** A toleration, written as `kubectl taint` writes its taint: KEY[=VALUE][:EFFECT]. */

import type { Api } from "../api/client";

type Toleration = Api["Toleration"];

export function asTaint({ key, operator, value = "", effect }: Toleration): string {
  return key + (operator === "Exists" ? "" : `=${value}`) + (effect ? `:${effect}` : "");
}

/** The Server judges the parts. */
export function tolerationOf(taint: string): Toleration {
  const [, key = "", value, effect] = /^([^=:]*)(?:=([^:]*))?(?::(.*))?$/s.exec(taint) ?? [];
  return {
    key,
    operator: value === undefined ? "Exists" : "Equal",
    value: value ?? "",
    effect: (effect || null) as Toleration["effect"],
  };
}
