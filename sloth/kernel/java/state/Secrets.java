package sloth.runner;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Puts placeholders back, so that no description shows a secret and no uid changes with one. */
final class Secrets {
    /** A shorter one could be part of any text by chance. */
    private static final int FOUND_WITHIN_FROM = 6;

    private final Map<String, String> written;
    private final List<String> longestFirst;

    Secrets(Map<String, String> written) {
        this.written = written;
        longestFirst = new ArrayList<>(written.keySet());
        longestFirst.removeIf(secret -> secret.length() < FOUND_WITHIN_FROM);
        longestFirst.sort(Comparator.comparing(String::length).reversed());
    }

    /** The planner may have joined a secret with other constants. */
    String hiddenIn(String text) {
        if (written.containsKey(text)) {
            return written.get(text);
        }
        for (String secret : longestFirst) {
            text = text.replace(secret, written.get(secret));
        }
        return text;
    }
}
