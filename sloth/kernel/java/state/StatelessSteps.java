package sloth.runner;

import static java.util.stream.Collectors.toList;
import static sloth.runner.Reflect.call;
import static sloth.runner.Reflect.get;
import static sloth.runner.Reflect.is;
import static sloth.runner.Reflect.items;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.table.types.logical.RowType;

/** Follows rows through the nodes of a plan on whose state nothing depends. */
final class StatelessSteps {
    private final Secrets secrets;

    StatelessSteps(Secrets secrets) {
        this.secrets = secrets;
    }

    /** Null if the node is of another kind. */
    Rows after(Object node, String kind, List<Rows> inputs, RowType type) {
        Rows rows = inputs.get(0).copy();
        switch (kind) {
            case "Exchange":
            case "DropUpdateBefore":
            case "MiniBatchAssigner":
            case "WatermarkAssigner":
                return rows;
            case "LocalGroupAggregate":
            case "LocalWindowAggregate":
                rows.beforeLocal = inputs.get(0);
                rows.local = node;
                return rows;
            case "Calc":
            case "AsyncCalc":
                return calc(node, rows, type);
            case "Expand":
                return expand(items(node, "projects"), rows);
            case "Correlate":
            case "AsyncCorrelate":
                return correlate(node, rows, type);
            case "LookupJoin":
                return lookup(node, rows, type);
            case "WindowTableFunction":
                Object strategy = get(node, "windowingStrategy");
                return is(get(strategy, "window"), "SessionWindowSpec")
                        ? null
                        : widened(rows, Windows.of(strategy, rows), type);
            case "Union":
                return union(inputs);
            default:
                return null;
        }
    }

    private Rows calc(Object node, Rows rows, RowType type) {
        Formulas formulas = new Formulas(rows.columns, rows, secrets);
        // After WHERE k = 'a' the planner writes 'a' for k, and it is still that column.
        Map<String, Term> equal = new HashMap<>();
        for (Object condition : Formulas.conjuncts(Reflect.optional(node, "condition"))) {
            rows.filter(formulas.of(condition));
            List<Object> sides = Formulas.isCall(condition, "=") ? items(condition, "operands") : new ArrayList<>();
            for (int side = 0; side < sides.size(); side++) {
                if (is(sides.get(side), "RexLiteral") && is(sides.get(1 - side), "RexInputRef")) {
                    int position = get(sides.get(1 - side), "index");
                    String value = formulas.of(sides.get(side)).text + rows.type.getTypeAt(position).getTypeRoot();
                    equal.putIfAbsent(value, rows.columns.get(position));
                }
            }
        }
        List<Term> columns = new ArrayList<>();
        for (Object expression : items(node, "projection")) {
            Object bare = Formulas.isCall(expression, "CAST") ? items(expression, "operands").get(0) : expression;
            Term same = is(bare, "RexLiteral")
                    ? equal.get(formulas.of(bare).text + type.getTypeAt(columns.size()).getTypeRoot())
                    : null;
            columns.add(same == null ? formulas.of(expression) : same);
        }
        rows.columns = columns;
        return rows;
    }

    private Rows expand(List<List<?>> projects, Rows rows) {
        Formulas formulas = new Formulas(rows.columns, rows, secrets);
        List<List<Term>> copies = projects.stream().map(formulas::all).collect(toList());
        rows.steps.add(Term.constant(projects.size() + " grouping sets"));
        rows.columns = across(copies);
        return rows;
    }

    private Rows correlate(Object node, Rows rows, RowType type) {
        Term invocation = new Formulas(rows.columns, rows, secrets).of(get(node, "invocation"));
        int own = rows.columns.size();
        widened(rows, invocation.with(typeOf(node) + " JOIN"), type);
        Formulas onResult = new Formulas(rows.columns.subList(own, rows.columns.size()), rows, secrets);
        restrict(rows, node, onResult.all(Formulas.conjuncts(Reflect.optional(node, "condition"))));
        return rows;
    }

    private Rows lookup(Object node, Rows rows, RowType type) {
        Object spec = get(node, "temporalTableSourceSpec");
        Object scan = Reflect.optional(spec, "tableSourceSpec");
        List<String> fields = call(get(spec, "outputType"), "getFieldNames");
        Tables table = scan == null ? null : new Tables(scan, secrets);
        Term identity = table == null ? Term.constant(String.join(", ", fields)) : table.identity();
        List<Term> on = new ArrayList<>();
        new TreeMap<Integer, Object>(Reflect.<Map<Integer, Object>>get(node, "lookupKeys")).forEach((field, key) -> {
            Term value = Reflect.has(key, "index")
                    ? rows.columns.get(Reflect.<Integer>get(key, "index"))
                    : new Formulas(rows.columns, rows, secrets).of(get(key, "literal"));
            on.add(Term.column(fields.get(field) + " = " + value.text, fields.get(field), value));
        });
        Formulas before = new Formulas(new ArrayList<>(rows.columns), rows, secrets);
        on.addAll(before.all(Formulas.conjuncts(Reflect.optional(node, "preFilterCondition"))));
        Term step = Term.column(
                "lookup in " + identity.text + " on " + Term.texts(on, " AND "), identity, typeOf(node), on);
        rows.steps.add(step);

        Function<String, Term> column = field -> Term.column(field, step, field);
        List<Term> found = fields.stream().map(column).collect(toList());
        Formulas onTable = new Formulas(found, rows, secrets);
        List<Object> projection = get(node, "projectionOnTemporalTable");
        rows.columns.addAll(projection == null ? found : onTable.all(projection));
        List<Term> conditions = onTable.all(Formulas.conjuncts(get(node, "filterOnTemporalTable")));
        if (table != null) {
            conditions.addAll(table.pushedFilters(column, rows));
            rows.lookups.put(identity.text, table.address());
        }
        Formulas onBoth = new Formulas(rows.columns, rows, secrets);
        conditions.addAll(onBoth.all(Formulas.conjuncts(get(node, "remainingJoinCondition"))));
        restrict(rows, node, conditions);
        return rows;
    }

    /** Only an inner join's condition is a filter. An outer join's decides which rows get nulls. */
    private static void restrict(Rows rows, Object join, List<Term> conditions) {
        if (typeOf(join).equals("INNER")) {
            conditions.forEach(rows::filter);
        } else {
            Map<String, Term> distinct = new TreeMap<>();
            conditions.forEach(condition -> distinct.put(condition.digest, condition));
            rows.steps.addAll(distinct.values());
        }
    }

    private static String typeOf(Object join) {
        return Reflect.<Enum<?>>get(join, "joinType").name();
    }

    /** By the columns that a step appends. */
    private static Rows widened(Rows rows, Term step, RowType type) {
        rows.steps.add(step);
        for (int own = rows.columns.size(), at = own; at < type.getFieldCount(); at++) {
            rows.columns.add(Term.column(type.getFieldNames().get(at), step, at - own));
        }
        return rows;
    }

    /** The order in which the branches were written does not count. */
    private static Rows union(List<Rows> written) {
        List<Rows> branches = new ArrayList<>(written);
        branches.sort(Comparator.<Rows, String>comparing(Rows::tables)
                .thenComparing(branch -> Term.digest(Operator.Filter.digestsOf(branch.filters.values())))
                .thenComparing(Rows::digest));
        Rows rows = new Rows();
        List<Term> steps = new ArrayList<>();
        for (Rows branch : branches) {
            for (Operator.Filter filter : branch.filters.values()) {
                Operator.Filter own = filter.on(steps.size());
                rows.filters.put(own.digest, own);
            }
            steps.add(Term.column(Term.texts(branch.steps, ", "), branch.inputs.size(), branch.steps));
            rows.inputs.addAll(branch.inputs);
            rows.functions.addAll(branch.functions);
            rows.lookups.putAll(branch.lookups);
            rows.usesTimeZone |= branch.usesTimeZone;
        }
        rows.steps.add(Term.column("UNION ALL of " + branches.size() + " queries", "union", steps));
        rows.columns = across(branches.stream().map(branch -> branch.columns).collect(toList()));
        return rows;
    }

    /** Each column of rows that are made in several ways. */
    private static List<Term> across(List<List<Term>> ways) {
        List<Term> columns = new ArrayList<>();
        for (int at = 0; at < ways.get(0).size(); at++) {
            int position = at;
            List<Term> values = ways.stream().map(way -> way.get(position)).collect(toList());
            List<String> texts = values.stream().map(value -> value.text).distinct().collect(toList());
            boolean isOne = values.stream().allMatch(value -> value.digest.equals(values.get(0).digest));
            columns.add(isOne ? values.get(0) : Term.column(String.join(" or ", texts), "one of", values));
        }
        return columns;
    }
}
