package sloth.runner;

import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.streaming.api.graph.StreamNode;

/** One step of a planned script. The public members are what sloth/flink/state/topology.py reads and explains. */
final class Operator {
    enum Role {
        source,
        stateful,
        buffer,
        stateless,
        sink
    }

    static final class Filter {
        public final String digest;
        public final String text;
        public final boolean onChangelog;
        public boolean onKeys;
        final Term term;
        /** A connector may turn it into a list of partitions, after which no plan shows it. */
        final boolean onPartitions;

        Filter(String digest, Term term, boolean onChangelog, boolean onPartitions) {
            this.onPartitions = onPartitions;
            this.digest = digest;
            this.text = term.text;
            this.term = term;
            this.onChangelog = onChangelog;
        }

        static List<String> digestsOf(Collection<Filter> filters) {
            return filters.stream().filter(each -> !each.onPartitions).map(each -> each.digest).collect(toList());
        }

        /** As one of several inputs has it. */
        Filter on(int side) {
            return new Filter(Term.digest(side, digest), term, onChangelog, onPartitions);
        }
    }

    static final class Part {
        public String id;
        public String plainId;
        public boolean hasState;
        StreamNode node;
    }

    public String key;
    public String salt = "";
    public final String kind;
    public final Role role;
    public String name = "";
    public String connector = "";
    public final Map<String, Term> aspects = new LinkedHashMap<>();
    public final List<Filter> filters = new ArrayList<>();
    public final List<Term> conditions = new ArrayList<>();
    public boolean readsChangelog;
    public final Set<String> functions = new TreeSet<>();
    public boolean usesTimeZone;
    public final List<Long> ttlsMs = new ArrayList<>();
    public final Set<String> secrets = new TreeSet<>();
    public final Map<String, String> lookups = new TreeMap<>();
    public final Map<String, String> options = new TreeMap<>();
    public final Set<String> topics = new TreeSet<>();
    public final Set<String> targets = new TreeSet<>();
    public final Set<Integer> steps = new TreeSet<>();
    public final Set<String> words = new TreeSet<>();
    public final Map<String, Part> parts = new LinkedHashMap<>();

    /** Its key, unless another operator of the job computes the same. */
    public String meaning;
    /** A digest of the tables that its rows come from. */
    String tables;

    final List<Operator> before = new ArrayList<>();

    Operator(String kind, Role role) {
        this.kind = kind;
        this.role = role;
    }

    public List<String> getInputs() {
        return before.stream().map(input -> input.key).collect(toList());
    }

    /** Takes over all that has happened to one of its inputs, whose columns `keys` are among. */
    void read(Rows rows, int side, List<Term> keys) {
        before.addAll(rows.inputs);
        functions.addAll(rows.functions);
        lookups.putAll(rows.lookups);
        readsChangelog |= rows.isChangelog;
        usesTimeZone |= rows.usesTimeZone;
        for (Filter earlier : rows.filters.values()) {
            Filter own = earlier.on(side);
            own.onKeys = earlier.term.dependsOnlyOn(keys);
            filters.add(own);
        }
        if (!rows.steps.isEmpty()) {
            aspects.put(side == 0 ? "input" : "input " + (side + 1), Term.list(rows.steps));
        }
    }

    /** Call this once it is described, and after its inputs. */
    void noteSecrets() {
        secrets.addAll(Term.secretsIn(aspects.values()));
        secrets.addAll(Term.secretsIn(conditions));
        filters.forEach(filter -> secrets.addAll(filter.term.secrets));
        before.forEach(input -> secrets.addAll(input.secrets));
    }

    /** All that it computes, back to the tables. */
    String digest() {
        List<String> named = new ArrayList<>();
        new TreeMap<>(aspects).forEach((aspect, term) -> named.add(aspect + "=" + term.digest));
        return Term.digest(
                kind,
                named,
                Filter.digestsOf(filters),
                conditions.stream().map(condition -> condition.digest).sorted().collect(toList()),
                before.stream().map(input -> input.meaning).collect(toList()));
    }
}
