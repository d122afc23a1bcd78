package sloth.runner;

import static java.util.stream.Collectors.toList;
import static sloth.runner.Reflect.call;
import static sloth.runner.Reflect.is;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The conditions that an INSERT applies after its last stateful step, as it is written. The optimizer moves them into
 * or before that step, which would change what the step stores. It moves nothing past a node that two roots share, so
 * a second root keeps chosen ones where they are.
 */
final class LastFilters {
    /** By a digest that is the same in another version of the script. */
    final Map<String, Object> conditions = new LinkedHashMap<>();
    /** The second root, if there is one. */
    Object boundary;

    private final Translation planner;
    private final Object sink;
    private final Object rows;
    private Object step;
    private List<Object> columns;

    /** Puts the projections and filters below the sink in terms of what comes before them all. */
    LastFilters(Translation planner, Object sink, String table, Secrets secrets) {
        this.planner = planner;
        this.sink = sink;
        rows = step = call(sink, "getInput", 0);
        columns = call(call(call(sink, "getCluster"), "getRexBuilder"), "identityProjects", typeOf(rows));
        List<Object> found = new ArrayList<>();
        for (; isPlain(step); step = call(step, "getInput")) {
            if (is(step, "Filter")) {
                found.addAll(Formulas.conjuncts(call(step, "getCondition")));
            } else {
                columns = call(planner.calcite("plan.RelOptUtil"), "pushPastProject", columns, step);
                found = new ArrayList<>(call(planner.calcite("plan.RelOptUtil"), "pushPastProject", found, step));
            }
        }
        List<String> names = call(typeOf(step), "getFieldNames");
        Formulas formulas =
                new Formulas(names.stream().map(name -> Term.column(name, name)).collect(toList()), new Rows(), secrets);
        for (Object condition : is(step, "TableScan") ? new ArrayList<>() : found) {
            conditions.put(Term.digest(table, formulas.of(condition)), condition);
        }
    }

    /** The sink, with those of its conditions that are named kept after the stateful step. */
    Object keeping(Collection<String> late) {
        List<Object> kept = new ArrayList<>();
        List<Object> free = new ArrayList<>();
        conditions.forEach((digest, condition) -> (late.contains(digest) ? kept : free).add(condition));
        if (kept.isEmpty()) {
            return sink;
        }
        List<Object> needed = new ArrayList<>(columns);
        needed.addAll(kept);
        Object used = call(planner.calcite("plan.RelOptUtil$InputFinder"), "bits", needed, kept.get(0));
        List<Integer> positions = call(used, "asList");
        int width = call(typeOf(step), "getFieldCount");
        Object mapping = call(planner.calcite("util.mapping.Mappings"), "target", positions, width);
        List<String> names = call(typeOf(step), "getFieldNames");
        List<Object> all = call(call(call(sink, "getCluster"), "getRexBuilder"), "identityProjects", typeOf(step));

        boundary = project(filter(step, free),
                positions.stream().map(all::get).collect(toList()),
                positions.stream().map(names::get).collect(toList()));
        Object after = project(
                filter(boundary, mapped(mapping, kept)), mapped(mapping, columns), call(typeOf(rows), "getFieldNames"));
        return call(sink, "copy", call(sink, "getTraitSet"), Collections.singletonList(after));
    }

    /** Joining two steps must not repeat a random value, or bring in a query or a window of its own. */
    private boolean isPlain(Object rel) {
        if (!(is(rel, "LogicalFilter") || is(rel, "LogicalProject"))) {
            return false;
        }
        List<Object> expressions = is(rel, "Filter")
                ? Formulas.conjuncts(call(rel, "getCondition"))
                : call(rel, "getProjects");
        return Reflect.<Collection<?>>call(rel, "getVariablesSet").isEmpty()
                && expressions.stream().allMatch(each -> isPlainValue(each, is(rel, "Filter") || rel == rows));
    }

    private static boolean isPlainValue(Object expression, boolean isUsedOnce) {
        if (is(expression, "RexFieldAccess")) {
            return isPlainValue(Reflect.get(expression, "expr"), isUsedOnce);
        } else if (!is(expression, "RexCall")) {
            return !is(expression, "RexCorrelVariable");
        }
        Object function = Reflect.get(expression, "op");
        return !is(expression, "RexOver")
                && !is(expression, "RexSubQuery")
                && !Reflect.<Boolean>call(function, "isGroupAuxiliary")
                && (isUsedOnce || Reflect.<Boolean>call(function, "isDeterministic"))
                && Reflect.items(expression, "operands").stream().allMatch(each -> isPlainValue(each, isUsedOnce));
    }

    private List<Object> mapped(Object mapping, List<Object> expressions) {
        Class<?> rex = planner.calcite("rex.RexUtil");
        return expressions.stream().map(expression -> call(rex, "apply", mapping, expression)).collect(toList());
    }

    private Object filter(Object input, List<Object> all) {
        Object builder = call(call(sink, "getCluster"), "getRexBuilder");
        Object condition = call(planner.calcite("rex.RexUtil"), "composeConjunction", builder, all);
        return all.isEmpty() ? input : call(planner.calcite("rel.logical.LogicalFilter"), "create", input, condition);
    }

    private Object project(Object input, List<Object> expressions, List<String> names) {
        return call(planner.calcite("rel.logical.LogicalProject"), "create", input, new ArrayList<>(), expressions, names);
    }

    private static Object typeOf(Object rel) {
        return call(rel, "getRowType");
    }
}
