package sloth.runner;

import java.io.File;
import java.net.URL;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.memory.ManagedMemoryUseCase;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** The Flink cluster inside a planning Kernel. It runs one job at a time, and listens only on loopback. */
public final class TrialCluster {
    /** The task that hosts it is in this JVM, so it is not sent there. */
    static volatile Lockstep lockstep;

    private static TrialCluster started;
    private final MiniCluster cluster;

    private TrialCluster(String scratch) throws Exception {
        Configuration options = new Configuration();
        for (String key : new String[] {"rest.address", "rest.bind-address", "jobmanager.bind-host",
            "jobmanager.rpc.address", "taskmanager.bind-host", "taskmanager.host"}) {
            options.setString(key, "127.0.0.1");
        }
        options.setString("rest.bind-port", "0");
        options.setString("web.submit.enable", "false");
        options.setString("io.tmp.dirs", scratch);
        options.setString("taskmanager.memory.managed.size", "256m");
        options.setString("taskmanager.memory.network.min", "32m");
        options.setString("taskmanager.memory.network.max", "32m");
        cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
                .setConfiguration(options)
                .setNumTaskManagers(1)
                .setNumSlotsPerTaskManager(1)
                .build());
        cluster.start();
    }

    public static synchronized TrialCluster start(String scratch) throws Exception {
        if (started == null) {
            started = new TrialCluster(scratch);
        }
        return started;
    }

    /** Returns how many rows were dropped for being late. */
    public long run(StreamGraph graph, StandIns tables, ClassLoader loader, String[] libraries, boolean isBatch)
            throws Exception {
        StandIns.running = tables;
        JobGraph job = graph.getJobGraph(loader, new JobID());
        // A batch job has no clock and no watermarks, and so needs no help to give the same rows each time.
        lockstep = isBatch ? null : new Lockstep(graph, job);
        if (!isBatch) {
            job = hostJob(loader);
            job.setExecutionConfig(graph.getExecutionConfig());
        }
        List<URL> classPath = new ArrayList<>();
        for (String library : libraries) {
            classPath.add(new File(library).toURI().toURL());
        }
        job.setClasspaths(classPath);
        cluster.executeJobBlocking(job);
        return isBatch ? 0 : lockstep.lateRows;
    }

    private static JobGraph hostJob(ClassLoader loader) {
        Configuration options = new Configuration();
        options.setString("parallelism.default", "1");
        options.setString("restart-strategy.type", "none");
        StreamExecutionEnvironment environment = new StreamExecutionEnvironment(options, loader);
        Transformation<Long> host =
                environment.fromSequence(1, 1).transform("debug", Types.LONG, new Lockstep.Host()).getTransformation();
        host.declareManagedMemoryUseCaseAtOperatorScope(ManagedMemoryUseCase.OPERATOR, 1);
        return environment.getStreamGraph().getJobGraph(loader, new JobID());
    }
}
