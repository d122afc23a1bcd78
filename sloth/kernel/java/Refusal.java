package sloth.runner;

/**
 * Why a run does not start. sloth/flink/causes.py finds these classes by name in a stack trace, shows the
 * message, and completes one that ends in a colon with the root cause.
 */
public abstract class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    Refusal(String message, Throwable cause) {
        super(message, cause);
    }

    /** A trace without its frames, for YARN's diagnostics or a pod's log. */
    String report() {
        StringBuilder text = new StringBuilder(toString());
        for (Throwable cause = getCause(); cause != null; cause = cause.getCause()) {
            text.append("\nCaused by: ").append(cause);
        }
        return text.toString();
    }

    public static final class InvalidSql extends Refusal {
        private static final long serialVersionUID = 1;

        /** The index of the statement at fault, or -1 for the script as a whole. */
        public final int step;

        InvalidSql(String problem) {
            super(problem, null);
            step = -1;
        }

        InvalidSql(Run run, int step, String problem, Throwable cause) {
            super(place(run.steps.get(step)) + problem, cause);
            this.step = step;
        }

        private static String place(Run.Step step) {
            return "Line " + step.line + ", column " + step.column + ": ";
        }
    }

    static final class MainClassNotFound extends Refusal {
        private static final long serialVersionUID = 1;

        MainClassNotFound(String message) {
            super(message, null);
        }
    }

    static final class ProgramFailed extends Refusal {
        private static final long serialVersionUID = 1;

        ProgramFailed(String message, Throwable cause) {
            super(message, cause);
        }
    }

    static final class StateMismatch extends Refusal {
        private static final long serialVersionUID = 1;

        StateMismatch(String message) {
            super(message, null);
        }
    }

    static final class AlreadyStarted extends Refusal {
        private static final long serialVersionUID = 1;

        AlreadyStarted(String message) {
            super(message, null);
        }
    }
}
