import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

public class Reading {
    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSequence(1, 1).map(n -> report(args)).sinkTo(new DiscardingSink<>());
        env.execute();
    }

    private static String report(String[] args) throws IOException {
        StringBuilder readable = new StringBuilder();
        for (int i = 1; i < args.length; i++) {
            try {
                Files.readAllBytes(Path.of(args[i]));
                readable.append(args[i]).append('\n');
            } catch (IOException denied) {
                // The report leaves it out.
            }
        }
        Files.move(Files.writeString(Path.of(args[0] + ".partial"), readable), Path.of(args[0]));
        return "";
    }
}
