package dispatch

import (
	"container/list"
	"strconv"
	"sync"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// CacheKey encodes every property of sig on which a primitive may depend. All operators share it.
func CacheKey(sig *graph.Signature) string {
	key := sig.Node.AppendIdentity(make([]byte, 0, 160))
	key = append(append(key, "; "...), sig.Layout.String()...)
	if sig.SourceDType != ndarray.UnknownDType {
		key = append(append(key, ", from "...), sig.SourceDType.String()...)
	}
	if sig.Train {
		key = append(key, ", training"...)
	}
	if sig.DisableWinograd {
		key = append(key, ", direct"...)
	}
	for _, spec := range sig.In {
		key = appendSpec(append(key, "; "...), spec)
	}
	for i, spec := range sig.Out {
		key = appendSpec(append(append(append(key, "; "...), sig.Requests[i].String()...), ' '), spec)
	}
	return string(key)
}

func appendSpec(key []byte, spec ndarray.Spec) []byte {
	if spec.Storage.IsSparse() {
		key = append(append(key, spec.Storage.String()...), ' ')
	}
	key = append(append(key, spec.DType.String()...), '[')
	for i, d := range spec.Shape {
		if i > 0 {
			key = append(key, ',')
		}
		key = strconv.AppendInt(key, int64(d), 10)
	}
	return append(key, ']')
}

// Cache is an LRU cache of primitives, limited in entries and bytes. It is safe for concurrent use.
type Cache struct {
	mutex   sync.Mutex
	entries map[cacheKey]*list.Element
	lruList list.List // of *cacheEntry, most recently used first
	stats   CacheStats
}

// CacheStats holds a cache's occupancy, limits and counters.
type CacheStats struct {
	Entries, MaxEntries     int
	Bytes, MaxBytes         int
	Hits, Misses, Evictions int
}

// CachedPrimitive describes one entry of a cache.
type CachedPrimitive struct {
	Key, Kernel string
	Bytes, Hits int
}

type cacheKey struct {
	op        *graph.Op
	machine   *kernels.Machine
	signature string
}

type cacheEntry struct {
	CachedPrimitive
	key       cacheKey
	primitive *graph.Primitive
}

// The default limits. A large network has a few hundred distinct primitives.
const (
	DefaultCacheEntries = 4096
	DefaultCacheBytes   = 64 << 20

	// entryOverheadBytes estimates the size of an entry, its primitive and the primitive's closures.
	entryOverheadBytes = 512
)

// NewCache returns an empty cache with the given limits.
func NewCache(maxEntries, maxBytes int) *Cache {
	return &Cache{entries: map[cacheKey]*list.Element{}, stats: CacheStats{MaxEntries: maxEntries, MaxBytes: maxBytes}}
}

// Stats returns a snapshot of the counters.
func (c *Cache) Stats() CacheStats {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.stats
}

// Entries lists the entries, most recently used first.
func (c *Cache) Entries() []CachedPrimitive {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var entries []CachedPrimitive
	for e := c.lruList.Front(); e != nil; e = e.Next() {
		entries = append(entries, e.Value.(*cacheEntry).CachedPrimitive)
	}
	return entries
}

func (c *Cache) getOrBuild(signature string, sig *graph.Signature, kernel graph.Kernel) (*graph.Primitive, error) {
	if c == nil {
		return kernel(sig)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := cacheKey{sig.Node.Op, sig.Machine, signature}
	if element, ok := c.entries[key]; ok {
		c.lruList.MoveToFront(element)
		entry := element.Value.(*cacheEntry)
		entry.Hits++
		c.stats.Hits++
		return entry.primitive, nil
	}
	c.stats.Misses++
	// Detach the node, or the cached primitive would keep the whole graph reachable.
	sig.Node = sig.Node.WithInputs(make([]graph.Value, len(sig.In)), nil)
	primitive, err := kernel(sig)
	if sig.Node.Origin, sig.Node.Subgraphs = nil, nil; err != nil {
		return nil, err
	}
	entry := &cacheEntry{key: key, primitive: primitive, CachedPrimitive: CachedPrimitive{
		Key: signature, Kernel: primitive.Name, Bytes: entryOverheadBytes + len(signature) + primitive.TableBytes,
	}}
	c.entries[key] = c.lruList.PushFront(entry)
	c.stats.Entries++
	c.stats.Bytes += entry.Bytes
	for c.stats.Entries > 0 && (c.stats.Entries > c.stats.MaxEntries || c.stats.Bytes > c.stats.MaxBytes) {
		oldest := c.lruList.Remove(c.lruList.Back()).(*cacheEntry)
		delete(c.entries, oldest.key)
		c.stats.Entries--
		c.stats.Bytes -= oldest.Bytes
		c.stats.Evictions++
	}
	return primitive, nil
}
