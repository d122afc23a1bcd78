import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.windowing.assigners.TumblingProcessingTimeWindows;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.util.Collector;

/** Its arguments are described in tests/support/jars.py. */
public class Tally {
    public static void main(String[] args) throws Exception {
        List<String> options = Arrays.asList(args);
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        DataGeneratorSource<Long> source =
                new DataGeneratorSource<>(n -> n, Long.MAX_VALUE, RateLimiterStrategy.perSecond(20), Types.LONG);
        DataStream<Long> numbers = env.fromSource(source, WatermarkStrategy.forMonotonousTimestamps(), "orders")
                .uid("orders")
                .keyBy(n -> n % 3)
                .filter(n -> n >= 0);
        SingleOutputStreamOperator<Long> totals = numbers.keyBy(n -> n % 3).map(new Total());
        for (String option : options) {
            if (option.startsWith("name=")) {
                totals.name(option.substring(5));
            } else if (option.startsWith("was=")) {
                totals.uid("totals").setUidHash(option.substring(4));
            }
        }
        if (options.contains("uid")) {
            totals.uid("totals");
        }
        totals.sinkTo(new DiscardingSink<>());
        if (options.contains("more")) {
            numbers.keyBy(n -> n % 3)
                    .window(TumblingProcessingTimeWindows.of(Duration.ofHours(1)))
                    .reduce(Long::sum)
                    .name("hourly")
                    .connect(numbers.broadcast(new MapStateDescriptor<>("rules", Types.LONG, Types.LONG)))
                    .process(new Rules())
                    .name("rules")
                    .print();
            StreamTableEnvironment tables = StreamTableEnvironment.create(env);
            tables.createTemporaryView("numbers", numbers);
            tables.toChangelogStream(tables.sqlQuery("SELECT MOD(f0, 3), COUNT(*) FROM numbers GROUP BY MOD(f0, 3)"))
                    .sinkTo(new DiscardingSink<>());
        }
        env.execute();
    }

    static class Total extends RichMapFunction<Long, Long> {
        @Override
        public Long map(Long number) throws Exception {
            ValueState<Long> total = getRuntimeContext().getState(new ValueStateDescriptor<>("total", Types.LONG));
            total.update(number + (total.value() == null ? 0 : total.value()));
            return total.value();
        }
    }

    static class Rules extends BroadcastProcessFunction<Long, Long, Long> {
        @Override
        public void processElement(Long number, ReadOnlyContext context, Collector<Long> out) {}

        @Override
        public void processBroadcastElement(Long rule, Context context, Collector<Long> out) {}
    }
}
