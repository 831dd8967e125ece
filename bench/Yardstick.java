import java.util.Arrays;
import java.util.Locale;

/** The Java twin of yardstick.c. */
public final class Yardstick {
    static final long SEED = 1, FACTOR = 6364136223846793005L, INCREMENT = 1442695040888963407L;
    static long random = SEED;

    static int nextRandom(int bound) {
        random = random * FACTOR + INCREMENT;
        return (int) ((random >>> 33) % bound);
    }

    // The generator's state after that many draws. Its steps compose by squaring.
    static long randomAfter(long draws) {
        long state = SEED, factor = FACTOR, increment = INCREMENT;
        for (; draws > 0; draws >>= 1, increment *= factor + 1, factor *= factor)
            if ((draws & 1) != 0) state = state * factor + increment;
        return state;
    }

    static void report(long sum, long ns) { System.out.printf(Locale.ROOT, "checksum=%d ms=%.1f%n", sum, ns / 1e6); }

    record Tree(Tree left, Tree right) {}

    static Tree treeNew(int depth) {
        if (depth == 0) return new Tree(null, null);
        Tree left = treeNew(depth - 1), right = treeNew(depth - 1);
        return new Tree(left, right);
    }

    static long treeSize(Tree node) { return node.left == null ? 1 : 1 + treeSize(node.left) + treeSize(node.right); }

    static void trees(int count) throws InterruptedException {
        final int maxDepth = 18;
        long[] sums = new long[2];
        Thread[] threads = new Thread[count];
        long start = System.nanoTime();
        for (int t = 0; t < count; t++) {
            int id = t;
            threads[t] = new Thread(() -> {
                Tree kept = treeNew(maxDepth);
                long sum = 0;
                for (int depth = 4; depth <= maxDepth; depth += 4)
                    for (int i = 0; i < 1 << (maxDepth - depth + 5); i++) sum += treeSize(treeNew(depth));
                sums[id] = sum + treeSize(kept);
            });
            threads[t].start();
        }
        for (Thread thread : threads) thread.join();
        report(sums[0] + sums[1], System.nanoTime() - start);
    }

    static void queue() {
        final int size = 200000, messages = 3000000, bytes = 1024;
        long start = System.nanoTime(), sum = 0;
        byte[][] window = new byte[size][];
        for (int i = 0; i < messages; i++) {
            byte[] message = new byte[bytes], old = window[i % size];
            Arrays.fill(message, (byte) (i & 127));
            if (old != null) sum += old[i % bytes];
            window[i % size] = message;
        }
        report(sum, System.nanoTime() - start);
    }

    static final class Vertex {
        Vertex a, b, c, d;
        int id; // lies in what would be padding, so a vertex is no larger for it
    }

    // Counts the edges of a vertex that still lead where they were drawn to. These collectors move objects, so
    // another vertex takes the place of one that is lost.
    static int intactEdges(Vertex from, int count) {
        long state = randomAfter(4L * from.id);
        int intact = 0;
        for (int e = 0; e < 4; e++) {
            state = state * FACTOR + INCREMENT;
            if (edge(from, e).id == (state >>> 33) % count) intact++;
        }
        return intact;
    }

    static Vertex edge(Vertex from, int e) {
        return switch (e) { case 0 -> from.a; case 1 -> from.b; case 2 -> from.c; default -> from.d; };
    }

    static void graph() {
        final int count = 2000000, collections = 3;
        Vertex[] nodes = new Vertex[count];
        for (int i = 0; i < count; i++) {
            nodes[i] = new Vertex();
            nodes[i].id = i;
        }
        for (Vertex node : nodes) {
            node.a = nodes[nextRandom(count)];
            node.b = nodes[nextRandom(count)];
            node.c = nodes[nextRandom(count)];
            node.d = nodes[nextRandom(count)];
        }
        Vertex root = nodes[0];
        Arrays.fill(nodes, null);
        System.gc();
        long start = System.nanoTime();
        for (int i = 0; i < collections; i++) System.gc();
        long ns = System.nanoTime() - start, sum = 0;
        for (int i = 0; i < 1000000; i++) {
            root = edge(root, nextRandom(4));
            sum += intactEdges(root, count);
        }
        report(sum, ns);
    }

    static long request(Tree[] table) {
        int slot = nextRandom(table.length);
        long sum = treeSize(treeNew(7)) + treeSize(table[slot]);
        table[slot] = treeNew(4);
        return sum;
    }

    static long serve(Tree[] table, long[] latency, int requests) {
        long sum = 0, arrival = System.nanoTime();
        for (int i = 0; i < requests; i++) {
            arrival += 100000;
            while (System.nanoTime() < arrival) {}
            sum += request(table);
            latency[i] = System.nanoTime() - arrival;
        }
        return sum;
    }

    static void server() {
        final int entries = 200000, warmUp = 20000, requests = 80000;
        long[] latency = new long[requests];
        Tree[] table = new Tree[entries];
        for (int i = 0; i < entries; i++) table[i] = treeNew(4);
        long sum = 0;
        for (int i = 0; i < warmUp; i += 100) sum += serve(table, latency, 100); // compiles serve whole
        sum += serve(table, latency, requests);
        Arrays.sort(latency);
        System.out.printf(Locale.ROOT, "checksum=%d p50_us=%.1f p99_us=%.1f p999_us=%.1f max_us=%.1f%n", sum,
            latency[requests / 2] / 1e3, latency[requests / 100 * 99] / 1e3,
            latency[requests / 1000 * 999] / 1e3, latency[requests - 1] / 1e3);
    }

    public static void main(String[] args) throws InterruptedException {
        switch (args[0]) {
            case "trees" -> trees(1);
            case "trees2" -> trees(2);
            case "queue" -> queue();
            case "graph" -> graph();
            case "server" -> server();
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
