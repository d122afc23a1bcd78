import { expect, test } from "vitest";

import { withoutFields } from "./plans";

test("advice that names a field of the API is left out", () => {
  expect(withoutFields("SUM(o.qty) is lost. To go on, pass allow_dropped_state. The run goes on.")).toBe(
    "SUM(o.qty) is lost. The run goes on.",
  );
});

test("a column may be called from_time", () => {
  expect(withoutFields("The key was from_time. To work it out anew, pass from_time.")).toBe(
    "The key was from_time.",
  );
});

test("a text is never left empty", () => {
  expect(withoutFields("It needs allow_unknown_state.")).toBe("It needs allow_unknown_state.");
});
