package sloth.runner;

import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.client.JobInitializationException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.util.ExceptionUtils;

/**
 * Nothing of an application's job runs until Sloth opens its gate, and one gate starts the job once. A later
 * JobManager can only take up what Flink's HA has kept.
 */
final class Gate {
    private static final long WAIT_MINUTES = 30;
    static final String NEVER_OPENED = "Sloth did not open the gate in " + WAIT_MINUTES + " minutes. Nothing ran.";

    /** Ends the application from inside its JobManager. */
    interface Exit {
        void end(String why) throws Exception;
    }

    private Gate() {}

    /** Null if `look` finds nothing in time. */
    static <T> T await(Callable<T> look) throws Exception {
        Runner.LOG.info("Waiting for the gate");
        long start = System.nanoTime();
        for (long waited = 0; waited < TimeUnit.MINUTES.toNanos(WAIT_MINUTES); ) {
            T found = look.call();
            if (found != null) {
                return found;
            }
            Thread.sleep(waited < TimeUnit.SECONDS.toNanos(30) ? 100 : 1000);
            waited = System.nanoTime() - start;
        }
        return null;
    }

    /** Flink ends the JobManager if this throws after a job was sent, and the cause would be lost with it. */
    static void pass(Run run, JsonNode restore, boolean isFirst, Exit exit) throws Exception {
        restore.fieldNames().forEachRemaining(key -> run.fixedOptions.put(key, restore.get(key).asText()));
        if (!isFirst) {
            forbidSecondStart(run);
        }
        Runner runner = new Runner(run);
        try {
            runner.start((job, why) -> abort(job, why, exit));
        } catch (Refusal refusal) {
            if (runner.mainStartedItsJob()) {
                exit.end(refusal.report());
            }
            throw refusal;
        } catch (Exception error) {
            if (!ExceptionUtils.findThrowable(error, JobInitializationException.class).isPresent()) {
                throw error;
            }
            Runner.LOG.error("The job failed as it was set up", error);
        }
    }

    private static void abort(JobClient job, Refusal why, Exit exit) {
        try {
            exit.end(why.report());
        } catch (Exception error) {
            Runner.LOG.error("The application cannot be ended, so its job is cancelled", error);
            job.cancel();
        }
    }

    /**
     * With HA, Flink ignores what main() submits if it has recovered the job or knows that it ended, and does
     * not tell main() so. If it did neither, HA has lost the job, and starting from the gate's restore path
     * would repeat output. So the job gets a path that does not exist, which sloth/flink/causes.py knows.
     */
    private static void forbidSecondStart(Run run) {
        if (run.fixedOptions.getOrDefault("high-availability.type", "none").equalsIgnoreCase("none")) {
            throw new Refusal.AlreadyStarted("The JobManager was lost and YARN started another, which cannot"
                    + " resume the job without high availability. Start the job again.");
        }
        run.fixedOptions.put("execution.state-recovery.path", run.gatePath + ".not-recovered");
    }
}
