package sloth.runner;

import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.table.types.logical.RowType;

/** What flows along an edge of the plan, in terms of the nearest sources and stateful operators before it. */
final class Rows {
    final List<Operator> inputs = new ArrayList<>();
    /** The steps that have made more rows or fewer of them, other than filters. */
    final List<Term> steps = new ArrayList<>();
    final Map<String, Operator.Filter> filters = new TreeMap<>();
    final Set<String> functions = new TreeSet<>();
    /** The address of each table in which rows were looked up. */
    final Map<String, String> lookups = new TreeMap<>();
    final List<Term> partitionColumns = new ArrayList<>();
    List<Term> columns = new ArrayList<>();
    RowType type;
    boolean isChangelog;
    boolean usesTimeZone;
    /** For the partial sums of a local aggregation: what it read, and its node. */
    Rows beforeLocal;
    Object local;

    /** The same rows, for a further step to change. */
    Rows copy() {
        Rows next = new Rows();
        next.inputs.addAll(inputs);
        next.steps.addAll(steps);
        next.filters.putAll(filters);
        next.functions.addAll(functions);
        next.lookups.putAll(lookups);
        next.partitionColumns.addAll(partitionColumns);
        next.columns.addAll(columns);
        next.type = type;
        next.isChangelog = isChangelog;
        next.usesTimeZone = usesTimeZone;
        next.beforeLocal = beforeLocal;
        next.local = local;
        return next;
    }

    void filter(Term condition) {
        boolean onPartitions = !partitionColumns.isEmpty() && condition.dependsOnlyOn(partitionColumns);
        filters.putIfAbsent(
                condition.digest, new Operator.Filter(condition.digest, condition, isChangelog, onPartitions));
    }

    List<Term> at(List<Integer> positions) {
        return positions.stream().map(columns::get).collect(toList());
    }

    /** A column as it is stored, where its type counts too. */
    Term typed(int position) {
        return columns.get(position).with(Term.nameOf(type.getTypeAt(position)));
    }

    Term wholeRow() {
        List<Term> all = new ArrayList<>();
        for (int position = 0; position < columns.size(); position++) {
            all.add(typed(position));
        }
        return Term.list(all);
    }

    List<String> inputKeys() {
        return inputs.stream().map(input -> input.meaning).collect(toList());
    }

    /** Where they come from, which an edit of a filter or a column does not change. */
    String tables() {
        return Term.digest(inputs.stream().map(input -> input.tables).collect(toList()));
    }

    String digest() {
        return Term.digest(inputKeys(), steps, columns, Operator.Filter.digestsOf(filters.values()));
    }
}
