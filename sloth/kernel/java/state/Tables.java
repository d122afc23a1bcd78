package sloth.runner;

import static java.util.stream.Collectors.toList;
import static sloth.runner.Reflect.get;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.WatermarkSpec;
import org.apache.flink.table.types.logical.RowType;

/** Says which outside thing a table stands for, and what its columns are there, whatever the script calls it. */
final class Tables {
    /** The options that name what is read or written. A host's name is not among them, since it may change. */
    private static final String NAMING = "topic-pattern|path|(table|database|schema|db|collection)([-.]name)?"
            + "|table\\.identifier|catalog-(table|database)|index|stream(\\.arn)?|queue|topics|measurement";
    /** These formats find a column by its place. */
    private static final String POSITIONAL = "csv|raw|avro";

    /** The options that say where it is. sloth/flink/state/objections.py compares them under the name "address". */
    private static final String ADDRESS = "(.*[.-])?(servers|url|uri|hosts?|hostname|port|endpoint|quorum|(fe)?nodes|masters)";

    private final Object spec;
    private final Secrets secrets;
    private final ContextResolvedTable table;
    private final Map<String, String> options = new TreeMap<>();

    /** `spec` is the planner's for a source or a sink. */
    Tables(Object spec, Secrets secrets) {
        this.spec = spec;
        this.secrets = secrets;
        table = get(spec, "contextResolvedTable");
        table.getResolvedTable().getOptions()
                .forEach((key, value) -> options.put(key, secrets.option(key, value)));
    }

    String name() {
        return StandIns.nameOf(table.getIdentifier(), table.getTable());
    }

    ResolvedSchema schema() {
        return table.getResolvedSchema();
    }

    Term identity() {
        List<Term> naming = new ArrayList<>();
        if (!topics().isEmpty()) {
            naming.add(Term.constant("topic " + String.join(";", topics())));
        }
        options.forEach((key, value) -> {
            if (key.matches(NAMING)) {
                naming.add(Term.constant(key + " " + value.replaceFirst("(?<=[^/:])/+$", "")));
            }
        });
        if (naming.isEmpty() || !options.containsKey("connector")) {
            // A catalog may add options of its own, which differ by who has opened it.
            naming.clear();
            naming.add(Term.constant("table " + name()));
        }
        options.forEach((key, value) -> {
            // A sequence stores the numbers that it has yet to give.
            if (key.matches("fields\\..*\\.(start|end)")) {
                naming.add(Term.constant(key + " " + value));
            }
        });
        String connector = options.getOrDefault("connector", "");
        return Term.call((connector + " " + Term.texts(naming, ", ")).trim(), connector, naming);
    }

    void describe(Operator operator) {
        operator.name = name();
        operator.aspects.put("table", identity());
        operator.connector = options.getOrDefault("connector", "");
        operator.topics.addAll(topics());
        options.forEach((key, value) -> operator.options.put(key, Term.digest(value)));
        operator.options.keySet().removeIf(key -> key.matches(ADDRESS + "|.*(password|secret|token|jaas).*"));
        operator.options.put("address", address());
        schema().getPrimaryKey().ifPresent(key -> operator.options.put("primary key", Term.digest(key.getColumns())));
        for (WatermarkSpec watermark : schema().getWatermarkSpecs()) {
            String expression = watermark.getWatermarkExpression().asSummaryString();
            List<String> computed = schema().getColumns().stream()
                    .filter(column -> column instanceof Column.ComputedColumn && expression.contains(column.getName()))
                    .map(column -> ((Column.ComputedColumn) column).getExpression().asSummaryString())
                    .collect(toList());
            operator.options.put("watermark", Term.digest(expression, computed));
        }
    }

    /** A URL's parameters and the order of a list of hosts do not count. */
    String address() {
        return Term.digest(options.entrySet().stream()
                .filter(option -> option.getKey().matches(ADDRESS))
                .flatMap(option -> Arrays.stream(option.getValue().replaceFirst("\\?.*", "").split("\\s*,\\s*")).sorted())
                .collect(toList()));
    }

    List<Term> partitionColumns() {
        return table.getTable() instanceof CatalogTable
                ? table.<CatalogTable>getTable().getPartitionKeys().stream().map(this::column).collect(toList())
                : new ArrayList<>();
    }

    /** Those that the connector applies. `column` gives the term for a field, and functions are noted in `rows`. */
    List<Term> pushedFilters(Function<String, Term> column, Rows rows) {
        List<String> fields = schema().getColumns().stream()
                .filter(each -> !(each instanceof Column.ComputedColumn))
                .sorted((one, other) -> Boolean.compare(other.isPhysical(), one.isPhysical()))
                .map(Column::getName)
                .collect(toList());
        List<Term> filters = new ArrayList<>();
        for (Object ability : Reflect.items(spec, "sourceAbilities")) {
            RowType produced = Reflect.optional(ability, "producedType");
            fields = produced == null ? fields : produced.getFieldNames();
            if (Reflect.is(ability, "FilterPushDownSpec")) {
                Formulas formulas = new Formulas(fields.stream().map(column).collect(toList()), rows, secrets);
                Reflect.items(ability, "predicates")
                        .forEach(predicate -> filters.addAll(formulas.all(Formulas.conjuncts(predicate))));
            }
        }
        return filters;
    }

    /** `field` is what a scan calls it. */
    Term column(String field) {
        String name = field.replaceFirst("^\\$metadata\\$", "");
        List<Column> all = schema().getColumns();
        Column found = schema().getColumn(name).orElse(null);
        if (found instanceof Column.MetadataColumn) {
            return Term.column(name, "metadata", ((Column.MetadataColumn) found).getMetadataKey().orElse(name));
        }
        boolean isPositional = options.getOrDefault("value.format", options.getOrDefault("format", ""))
                .matches(POSITIONAL);
        long place = found == null || !isPositional
                ? -1
                : all.subList(0, all.indexOf(found)).stream().filter(Column::isPhysical).count();
        // In such a format the fields of a nested row go by their place too.
        return Term.column(name, "column", name, place, place < 0 ? "" : found.getDataType());
    }

    private List<String> topics() {
        List<String> topics = new ArrayList<>();
        if (options.containsKey("topic")) {
            Arrays.stream(options.get("topic").split(";")).map(String::trim).sorted().forEach(topics::add);
        }
        return topics;
    }
}
