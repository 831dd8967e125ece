// The Go twin of yardstick.c.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sort"
	"time"
)

var origin = time.Now()

func nowNs() int64 { return int64(time.Since(origin)) }

func nextRandom(state *uint64) uint64 {
	*state = *state*6364136223846793005 + 1442695040888963407
	return *state >> 33
}

func report(sum, ns int64) { fmt.Printf("checksum=%d ms=%.1f\n", sum, float64(ns)/1e6) }

type tree struct{ left, right *tree }

func treeNew(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	left, right := treeNew(depth-1), treeNew(depth-1)
	return &tree{left, right}
}

func treeSize(node *tree) int64 {
	if node.left == nil {
		return 1
	}
	return 1 + treeSize(node.left) + treeSize(node.right)
}

func trees(threads int) {
	const maxDepth = 18
	sums, start := make(chan int64), nowNs()
	for t := 0; t < threads; t++ {
		go func() {
			kept, sum := treeNew(maxDepth), int64(0)
			for depth := 4; depth <= maxDepth; depth += 4 {
				for i := 0; i < 1<<(maxDepth-depth+5); i++ {
					sum += treeSize(treeNew(depth))
				}
			}
			sums <- sum + treeSize(kept)
		}()
	}
	var sum int64
	for t := 0; t < threads; t++ {
		sum += <-sums
	}
	report(sum, nowNs()-start)
}

func queue() {
	const size, messages, bytes = 200000, 3000000, 1024
	start, window := nowNs(), make([]*[bytes]byte, size)
	var patterns [128][bytes]byte
	for p := range patterns {
		for b := range patterns[p] {
			patterns[p][b] = byte(p)
		}
	}
	var sum int64
	for i := 0; i < messages; i++ {
		message := new([bytes]byte)
		*message = patterns[i&127]
		if old := window[i%size]; old != nil {
			sum += int64(old[i%bytes])
		}
		window[i%size] = message
	}
	report(sum, nowNs()-start)
}

type vertex [4]*vertex

var filler *vertex // a global, so that what it is given is allocated in the heap

func graph() {
	const count, collections = 2000000, 3
	nodes, random := make([]*vertex, count), uint64(1)
	for i := range nodes {
		nodes[i] = new(vertex)
	}
	for _, node := range nodes {
		for e := range node {
			node[e] = nodes[nextRandom(&random)%count]
		}
	}
	root := nodes[0]
	for i := range nodes {
		nodes[i] = nil
	}
	runtime.GC()
	start := nowNs()
	for i := 0; i < collections; i++ {
		runtime.GC()
	}
	ns, sum := nowNs()-start, int64(0)
	// New vertices fill the free cells first, which zeroes any vertex that was lost. A fiftieth of the graph was
	// never reachable, so this is three times as many as there should be free cells.
	for i := 0; i < count/16; i++ {
		filler = new(vertex)
	}
	for i := 0; i < 1000000; i++ {
		root = root[nextRandom(&random)%4]
		for _, next := range root {
			if next[0] != nil {
				sum++
			}
		}
	}
	report(sum, ns)
}

func server() {
	const entries, periodNs, warmUp, requests = 200000, 100000, 20000, 80000
	latency, table := make([]int64, requests), make([]*tree, entries)
	for i := range table {
		table[i] = treeNew(4)
	}
	random, sum, arrival := uint64(1), int64(0), nowNs()
	for i := -warmUp; i < requests; i++ {
		if i == 0 {
			arrival = nowNs()
		}
		arrival += periodNs
		for nowNs() < arrival {
		}
		slot := nextRandom(&random) % entries
		sum += treeSize(treeNew(7)) + treeSize(table[slot])
		table[slot] = treeNew(4)
		if i >= 0 {
			latency[i] = nowNs() - arrival
		}
	}
	sort.Slice(latency, func(a, b int) bool { return latency[a] < latency[b] })
	us := func(i int) float64 { return float64(latency[i]) / 1e3 }
	fmt.Printf("checksum=%d p50_us=%.1f p99_us=%.1f p999_us=%.1f max_us=%.1f\n",
		sum, us(requests/2), us(requests/100*99), us(requests/1000*999), us(requests-1))
}

func main() {
	map[string]func(){
		"trees": func() { trees(1) }, "trees2": func() { trees(2) },
		"queue": queue, "graph": graph, "server": server,
	}[os.Args[1]]()
}
