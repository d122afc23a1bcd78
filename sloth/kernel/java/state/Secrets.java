package sloth.runner;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Puts placeholders back, so that no description shows a secret and no uid changes with one. */
public final class Secrets {
    /** For each KEY=VALUE of a table that has a secret in it, how the script writes the value. */
    public Map<String, String> options = new HashMap<>();
    /** The same for the literals in expressions. */
    public Map<String, String> literals = new HashMap<>();
    /** If there are any of those: the script's other literals. */
    public Set<String> plain = new TreeSet<>();

    String option(String key, String value) {
        return options.getOrDefault(key + "=" + value, value);
    }

    String number(String value) {
        return literals.getOrDefault(value, value);
    }

    /** The planner works out constants, so a text that the script does not hold may be made from a secret. */
    Term text(String value) {
        if (literals.isEmpty() || literals.containsKey(value) || plain.contains(value)) {
            return Term.constant("'" + literals.getOrDefault(value, value).replace("'", "''") + "'");
        }
        return Term.constant(Term.digest(new TreeSet<>(plain), new TreeSet<>(literals.values()))).called("'…'");
    }

    /** Only for a digest. */
    String within(String description) {
        for (Map.Entry<String, String> secret : literals.entrySet()) {
            description = description.replace("'" + secret.getKey() + "'", secret.getValue());
        }
        return description;
    }
}
