package sloth.runner;

import java.util.Map;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.graph.StreamingJobGraphGenerator;

/** Asks what Flink would make of a graph that has yet to be sent. */
final class Chains {
    private Chains() {}

    /** The operator id of each node, which for the head of a chain is the id of its vertex too. */
    static Map<Integer, byte[]> idsIn(StreamGraph graph) {
        return withNoTrace(graph, new StreamGraphHasherV2().traverseStreamGraphAndGenerateHashes(graph));
    }

    static boolean isChained(StreamEdge edge, StreamGraph graph) {
        return withNoTrace(graph, StreamingJobGraphGenerator.isChainable(edge, graph));
    }

    /** Flink 2 keeps a chain's source in a field of the graph, which a JobManager reads without the job's jars. */
    private static <T> T withNoTrace(StreamGraph graph, T answer) {
        Map<?, ?> heads = Reflect.optional(graph, "nodeToHeadOperatorCache");
        if (heads != null) {
            heads.clear();
        }
        return answer;
    }
}
