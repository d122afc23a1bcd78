package sloth.runner;

import static sloth.runner.Reflect.call;
import static sloth.runner.Reflect.get;
import static sloth.runner.Reflect.is;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;

/** Turns the planner's windows into terms. */
final class Windows {
    private static final String[] MEASURES = {"size", "maxSize", "slide", "step", "gap", "offset"};
    private static final String[] UNITS = {"d", "h", "min", "s", "ms"};
    private static final long[] UNIT_MS = {86_400_000, 3_600_000, 60_000, 1000, 1};

    private Windows() {}

    /** Of a window table function, whether it is applied here or was applied before. */
    static Term of(Object strategy, Rows rows) {
        rows.usesTimeZone |= hasZone(get(strategy, "timeAttributeType"));
        String position = is(strategy, "TimeAttributeWindowingStrategy") ? "timeAttributeIndex" : "windowEnd";
        return window(get(strategy, "window"), rows.columns.get(Reflect.<Integer>get(strategy, position)));
    }

    /** Of a GROUP BY TUMBLE(…), HOP(…) or SESSION(…). */
    static Term ofGroup(Object window, Rows rows) {
        FieldReferenceExpression time = call(window, "timeAttribute");
        rows.usesTimeZone |= hasZone(time.getOutputDataType().getLogicalType());
        return window(window, rows.columns.get(time.getFieldIndex()));
    }

    static String length(long ms) {
        int unit = 0;
        while (ms % UNIT_MS[unit] != 0) {
            unit++;
        }
        return ms == 0 ? "0 s" : ms / UNIT_MS[unit] + " " + UNITS[unit];
    }

    private static Term window(Object window, Term time) {
        String name = window.getClass().getSimpleName()
                .replaceFirst("Tumbling.*", "TUMBLE")
                .replaceFirst("(Hopping|Sliding).*", "HOP")
                .replaceFirst("Cumulative.*", "CUMULATE")
                .replaceFirst("Session.*", "SESSION");
        List<Term> operands = new ArrayList<>(Arrays.asList(time));
        for (String measure : MEASURES) {
            Object value = Reflect.optional(window, measure);
            if (value instanceof ValueLiteralExpression) {
                value = ((ValueLiteralExpression) value).getValueAs(Duration.class).get();
            }
            if (value != null) {
                String word = measure.equals("maxSize") ? "size" : measure;
                operands.add(Term.constant(word + " " + length(((Duration) value).toMillis())));
            }
        }
        return Term.call(name + "(" + Term.texts(operands, ", ") + ")", name, operands);
    }

    private static boolean hasZone(LogicalType type) {
        return type.getTypeRoot() == LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE;
    }
}
