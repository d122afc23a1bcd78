package sloth.runner;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;
import org.apache.flink.runtime.checkpoint.OperatorSubtaskState;
import org.apache.flink.runtime.state.CompletedCheckpointStorageLocation;
import org.apache.flink.runtime.state.filesystem.AbstractFsCheckpointStorageAccess;

/**
 * Names the state in a snapshot that a graph has no operator for, by the rule that Flink's Checkpoints applies.
 * It deserializes _metadata, as Flink is about to, and so is only for a JobManager.
 */
final class DroppedState {
    /** sloth/flink/causes.py shows 500 characters, and the advice must be among them. */
    private static final int ROOM_FOR_NAMES = 290;

    private DroppedState() {}

    static List<OperatorFile.Operator> find(String snapshot, Set<String> claimed, ClassLoader loader)
            throws IOException {
        List<OperatorFile.Operator> dropped = new ArrayList<>();
        Map<String, OperatorFile.Operator> written = new HashMap<>();
        OperatorFile file = OperatorFile.ofSnapshot(snapshot);
        if (file != null) {
            file.operators.forEach(operator -> written.put(operator.id, operator));
            // _metadata can be large, and the job is down while it is read.
            if (claimed.containsAll(written.keySet())) {
                return dropped;
            }
        }
        for (OperatorState state : read(snapshot, loader)) {
            String id = state.getOperatorID().toHexString();
            boolean hasState = state.getCoordinatorState() != null
                    || state.getStates().stream().anyMatch(OperatorSubtaskState::hasState);
            if (hasState && !claimed.contains(id)) {
                OperatorFile.Operator operator = written.containsKey(id) ? written.get(id) : described(state);
                operator.hasState = true;
                operator.traits = OperatorFile.shortened(traitsOf(state));
                dropped.add(operator);
            }
        }
        dropped.sort(Comparator.comparing(OperatorFile.Operator::label));
        return dropped;
    }

    static String refusal(List<OperatorFile.Operator> dropped) {
        StringBuilder names = new StringBuilder(dropped.get(0).label());
        int shown = 1;
        while (shown < dropped.size() && names.length() + dropped.get(shown).label().length() < ROOM_FOR_NAMES) {
            names.append(", ").append(dropped.get(shown++).label());
        }
        return "The snapshot holds state for " + names
                + (shown < dropped.size() ? " and " + (dropped.size() - shown) + " more" : "")
                + ", which this version has no operator for. Start with allow_dropped_state to leave that state"
                + " behind, or go back to the older version.";
    }

    private static Collection<OperatorState> read(String snapshot, ClassLoader loader) throws IOException {
        CompletedCheckpointStorageLocation location =
                AbstractFsCheckpointStorageAccess.resolveCheckpointPointer(snapshot);
        try (DataInputStream in =
                new DataInputStream(new BufferedInputStream(location.getMetadataHandle().openInputStream()))) {
            return Checkpoints.loadCheckpointMetadata(in, loader, location.getExternalPointer()).getOperatorStates();
        }
    }

    private static OperatorFile.Operator described(OperatorState state) {
        OperatorFile.Operator operator = new OperatorFile.Operator();
        operator.id = state.getOperatorID().toHexString();
        operator.name = sinceFlink2(state, "getOperatorName");
        operator.uid = sinceFlink2(state, "getOperatorUid");
        return operator;
    }

    private static String sinceFlink2(OperatorState state, String getter) {
        try {
            Optional<?> text = (Optional<?>) OperatorState.class.getMethod(getter).invoke(state);
            return OperatorFile.shortened((String) text.orElse(null));
        } catch (ReflectiveOperationException absent) {
            return null;
        }
    }

    /** The names of keyed states are in the state's own files, which are not opened. */
    private static String traitsOf(OperatorState state) {
        Set<String> names = new TreeSet<>();
        boolean isKeyed = false;
        for (OperatorSubtaskState part : state.getStates()) {
            isKeyed |= part.getManagedKeyedState().hasState() || part.getRawKeyedState().hasState();
            part.getManagedOperatorState().forEach(each -> names.addAll(each.getStateNameToPartitionOffsets().keySet()));
        }
        return (isKeyed ? "keyed state, " : "") + "parallelism " + state.getParallelism() + ", "
                + state.getStateSize() + " bytes"
                + (names.isEmpty() ? "" : ", state named \"" + String.join("\", \"", names) + "\"");
    }
}
