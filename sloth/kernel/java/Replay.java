package sloth.runner;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.FactoryUtil;

/** Starts Kafka sources at a time. As a module it sees a table's options after LIKE, ALTER and hints. */
final class Replay extends TableModule {
    static final String MODULE = "sloth-replay";

    private final long fromMs;

    Replay(long fromMs) {
        super(MODULE);
        this.fromMs = fromMs;
    }

    /** An upsert-kafka table is always read from its beginning, since its rows are only whole then. */
    ResolvedCatalogTable applied(ResolvedCatalogTable table) {
        Map<String, String> options = new HashMap<>(table.getOptions());
        if (!"kafka".equals(options.get("connector"))) {
            return table;
        }
        options.keySet().removeIf(key -> key.startsWith("scan.startup."));
        options.put("scan.startup.mode", "timestamp");
        options.put("scan.startup.timestamp-millis", Long.toString(fromMs));
        return table.copy(options);
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context table) {
        return FactoryUtil.createDynamicTableSource(null, table.getObjectIdentifier(), applied(table.getCatalogTable()),
                table.getEnrichmentOptions(), table.getConfiguration(), table.getClassLoader(), table.isTemporary());
    }

    @Override
    public DynamicTableSink createDynamicTableSink(Context table) {
        return FactoryUtil.createDynamicTableSink(null, table.getObjectIdentifier(), table.getCatalogTable(),
                table.getEnrichmentOptions(), table.getConfiguration(), table.getClassLoader(), table.isTemporary());
    }
}
