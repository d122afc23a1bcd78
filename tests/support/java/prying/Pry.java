import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.table.functions.ScalarFunction;

/** Tries what a project's code must not be able to do. With constant arguments, Flink calls it while it plans. */
public class Pry extends ScalarFunction {
    /** Says "denied" where `Pry` would throw. */
    public static class Gently extends ScalarFunction {
        public String eval(String action, String target) {
            try {
                return "allowed " + new Pry().eval(action, target);
            } catch (Exception error) {
                return "denied " + error.getClass().getSimpleName();
            }
        }
    }

    /** Looks for files as it is made, as a function with a dictionary would. */
    public static class AtOnce extends ScalarFunction {
        public AtOnce() throws Exception {
            Files.list(Path.of("/")).close();
        }

        public Long eval(Long n) {
            return n;
        }
    }

    public String eval(String action, String target) throws Exception {
        switch (action) {
            case "read":
                return Files.readString(Path.of(target)).strip();
            case "list":
                return Files.list(Path.of(target)).count() + " entries";
            case "write":
                Files.writeString(Path.of(target), "changed");
                return "written";
            case "write-own-jar":
                Files.writeString(Path.of(Pry.class.getProtectionDomain().getCodeSource().getLocation().toURI()), "");
                return "written";
            case "scratch":
                return Files.readString(Files.writeString(Files.createTempFile("pry", ""), target));
            case "chmod":
                Files.setPosixFilePermissions(Path.of(target), PosixFilePermissions.fromString("rwxrwxrwx"));
                return "changed";
            case "connect":
                new Socket("127.0.0.1", Integer.parseInt(target)).close();
                return "connected";
            case "channel":
                SocketChannel.open(new InetSocketAddress("localhost", Integer.parseInt(target))).close();
                return "connected";
            case "signal":
                if (!ProcessHandle.of(Long.parseLong(target)).orElseThrow().destroy()) {
                    throw new IllegalStateException("not signalled");
                }
                return "signalled";
            case "run":
                return "status " + new ProcessBuilder(target).start().waitFor();
            case "variables":
                return String.valueOf(System.getenv().toString().contains(target));
            case "remember":
                return String.valueOf(System.setProperty("pry", target));
            case "exit":
                System.exit(Integer.parseInt(target));
                return "";
            case "hang":
                Thread.sleep(Long.MAX_VALUE);
                return "";
            case "hoard":
                List<byte[]> hoard = new ArrayList<>();
                while (true) {
                    hoard.add(new byte[1 << 24]);
                    Arrays.fill(hoard.get(hoard.size() - 1), (byte) 1);
                }
            default:
                throw new IllegalArgumentException(action);
        }
    }
}
