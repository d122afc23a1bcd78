package sloth.runner;

import static sloth.runner.Reflect.get;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ResolvedSchema;

/** Says which outside thing a table stands for, and what its columns are there, whatever the script calls it. */
final class Tables {
    /** The options that name what is read or written. A host's name is not among them, since it may change. */
    private static final String NAMING = "topic-pattern|path|(table|database|schema|db|collection)([-.]name)?"
            + "|table\\.identifier|catalog-(table|database)|index|stream(\\.arn)?|queue|topics|measurement";
    /** These formats find a column by its place. */
    private static final String POSITIONAL = "csv|raw|avro";

    private final ContextResolvedTable table;
    private final Map<String, String> options = new TreeMap<>();

    /** `spec` is the planner's for a source or a sink. */
    Tables(Object spec, Secrets secrets) {
        table = get(spec, "contextResolvedTable");
        table.getResolvedTable().getOptions()
                .forEach((key, value) -> options.put(key, secrets.hiddenIn(value)));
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
        schema().getWatermarkSpecs().forEach(watermark -> operator.options.put(
                "watermark", Term.digest(watermark.getWatermarkExpression().asSummaryString())));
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
        return Term.column(name, "column", name, place);
    }

    private List<String> topics() {
        List<String> topics = new ArrayList<>();
        if (options.containsKey("topic")) {
            Arrays.stream(options.get("topic").split(";")).map(String::trim).sorted().forEach(topics::add);
        }
        return topics;
    }
}
