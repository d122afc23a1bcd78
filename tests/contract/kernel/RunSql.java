import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** Does what a user would do in Flink's SQL client, outside Sloth. Each argument is a statement. */
public class RunSql {
    public static void main(String[] statements) {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inBatchMode());
        for (String statement : statements) {
            tables.executeSql(statement);
        }
        System.exit(0);
    }
}
