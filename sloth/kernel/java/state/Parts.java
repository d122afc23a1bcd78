package sloth.runner;

import static sloth.runner.Reflect.call;
import static sloth.runner.Reflect.is;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.UdfStreamOperatorFactory;

/** Finds the nodes of the stream graph that each step of the plan has become. */
final class Parts {
    private static final String KNOWN_STATELESS = "ConstraintEnforcer|SinkNotNullEnforcer|StreamRecordTimestampInserter"
            + "|RowKindSetter|TimestampsAndWatermarksOperator(Factory)?|GenericJdbcSinkFunction";

    private final StreamGraph graph;
    private final Set<Integer> taken = new HashSet<>();

    private Parts(StreamGraph graph) {
        this.graph = graph;
    }

    static void find(Map<Object, List<Operator>> operators, StreamGraph graph) {
        Parts parts = new Parts(graph);
        List<Map<Integer, StreamNode>> found = new ArrayList<>();
        operators.keySet().forEach(node -> found.add(parts.madeBy(Reflect.get(node, "transformation"))));
        int position = 0;
        for (Map.Entry<Object, List<Operator>> each : operators.entrySet()) {
            Map<Integer, StreamNode> nodes = found.get(position++);
            parts.addExpanded(Reflect.get(each.getKey(), "transformation"), nodes);
            distribute(nodes, each.getValue());
        }
    }

    /** The steps before it have taken theirs already. */
    private Map<Integer, StreamNode> madeBy(Transformation<?> last) {
        Map<Integer, StreamNode> nodes = new TreeMap<>();
        Deque<Transformation<?>> left = new ArrayDeque<>();
        left.push(last);
        while (!left.isEmpty()) {
            Transformation<?> next = left.pop();
            if (taken.add(next.getId())) {
                nodes.computeIfAbsent(next.getId(), graph::getStreamNode);
                left.addAll(next.getInputs());
            }
        }
        return nodes;
    }

    /** A sink becomes a writer and the operators around that only when the graph is made. */
    private void addExpanded(Transformation<?> last, Map<Integer, StreamNode> nodes) {
        if (!is(last, "SinkTransformation")) {
            return;
        }
        Object sink = call(last, "getSink");
        Deque<StreamNode> left = new ArrayDeque<>();
        graph.getStreamNodes().stream()
                .filter(node -> is(node.getOperatorFactory(), "SinkWriterOperatorFactory"))
                .filter(node -> !taken.contains(node.getId()) && call(node.getOperatorFactory(), "getSink") == sink)
                .min((one, other) -> one.getId() - other.getId())
                .ifPresent(left::push);
        while (!left.isEmpty()) {
            StreamNode node = left.pop();
            if (taken.add(node.getId())) {
                nodes.put(node.getId(), node);
                node.getInEdges().forEach(edge -> left.push(graph.getSourceVertex(edge)));
                node.getOutEdges().forEach(edge -> left.push(graph.getTargetVertex(edge)));
            }
        }
    }

    private static void distribute(Map<Integer, StreamNode> nodes, List<Operator> operators) {
        boolean anyIsKeyed = nodes.values().stream().anyMatch(Parts::isKeyed);
        for (StreamNode node : nodes.values()) {
            Object code = codeOf(node);
            String name = code.getClass().getName().replaceAll("\\$\\$Lambda.*|\\$?[0-9]+$", "").replaceFirst(".*[.$]", "");
            Operator owner = operators.get(name.contains("Materializer") ? 0 : operators.size() - 1);
            Operator.Part part = new Operator.Part();
            part.node = node;
            boolean isConnector = owner.role == Operator.Role.source || owner.role == Operator.Role.sink;
            part.hasState = isConnector
                    ? isKeyed(node) || !name.matches(KNOWN_STATELESS) && mayHaveState(node, code)
                    : owner.role != Operator.Role.stateless && (isKeyed(node) || !anyIsKeyed);
            // Flink picks among several classes for one kind of step, as with and without mini-batches.
            String base = isConnector ? name : part.hasState ? "state" : "step";
            String unique = base;
            for (int number = 2; owner.parts.containsKey(unique); number++) {
                unique = base + number;
            }
            owner.parts.put(unique, part);
        }
    }

    private static boolean isKeyed(StreamNode node) {
        return node.getStateKeySerializer() != null;
    }

    private static Object codeOf(StreamNode node) {
        Object factory = node.getOperatorFactory();
        if (factory instanceof UdfStreamOperatorFactory) {
            return ((UdfStreamOperatorFactory<?>) factory).getUserFunction();
        }
        return factory instanceof SimpleOperatorFactory ? ((SimpleOperatorFactory<?>) factory).getOperator() : factory;
    }

    /** In doubt it has, since state that is not listed could be dropped unannounced. */
    private static boolean mayHaveState(StreamNode node, Object code) {
        if (is(code, "SinkWriterOperatorFactory")) {
            return is(call(code, "getSink"), "SupportsWriterState");
        }
        return !(node.getOperatorFactory() instanceof UdfStreamOperatorFactory)
                || is(code, "CheckpointedFunction")
                || is(code, "ListCheckpointed");
    }
}
