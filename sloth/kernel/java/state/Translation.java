package sloth.runner;

import static sloth.runner.Reflect.call;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.table.delegation.Planner;
import org.apache.flink.table.operations.ModifyOperation;

/** Takes the steps of Planner.translate() one by one, which has no way to show the plans in between. */
final class Translation {
    /** Calcite's optimized trees, and the planner's nodes that were made of them: one of each for a sink. */
    final List<Object> rels;
    final List<Object> nodes;
    final List<Transformation<?>> sinks;

    Translation(Planner planner, List<ModifyOperation> inserts) {
        Class<?> scala = load(planner, "scala.collection.JavaConverters");
        call(planner, "beforeTranslation");
        List<Object> roots = new ArrayList<>();
        inserts.forEach(insert -> roots.add(call(planner, "translateToRel", insert)));
        Object optimized = call(planner, "optimize", Reflect.<Object>call(scala, "asScalaBuffer", roots));
        Object graph = call(planner, "translateToExecNodeGraph", optimized, false);
        sinks = call(planner, "translateToPlan", graph);
        call(planner, "afterTranslation");
        rels = call(scala, "seqAsJavaList", optimized);
        nodes = call(graph, "getRootNodes");
    }

    private static Class<?> load(Planner planner, String name) {
        try {
            return planner.getClass().getClassLoader().loadClass(name);
        } catch (ClassNotFoundException error) {
            throw new IllegalStateException("Sloth does not know this Flink's planner", error);
        }
    }
}
