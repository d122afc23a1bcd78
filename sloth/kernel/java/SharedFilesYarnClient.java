package sloth.runner;

import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.api.impl.YarnClientImpl;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * Sends an application only if its shared files have the expected names. Flink lists the folders again after
 * Sloth has, and YARN writes each name unescaped into a script that runs before the container's own check.
 */
public final class SharedFilesYarnClient extends YarnClientImpl {
    private final YarnClient sender;
    private final Set<String> expected;

    public SharedFilesYarnClient(YarnClient sender, Set<String> expected) {
        this.sender = sender;
        this.expected = expected;
    }

    @Override
    public ApplicationId submitApplication(ApplicationSubmissionContext context)
            throws YarnException, IOException {
        Set<String> shared = new HashSet<>();
        context.getAMContainerSpec().getLocalResources().forEach((name, file) -> {
            if (file.getVisibility() == LocalResourceVisibility.PUBLIC) {
                shared.add(name);
            }
        });
        if (!shared.equals(expected)) {
            throw new IOException("A file was added to the shared Flink jars, or removed. Start the job again.");
        }
        return sender.submitApplication(context);
    }
}
