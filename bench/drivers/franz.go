// franz-go on a workload, with pooled records. Arguments, steps and output are those of workload.hpp and measure.hpp.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func text(name string) string {
	for _, word := range os.Args[1:] {
		if value, found := strings.CutPrefix(word, name+"="); found {
			return value
		}
	}
	panic("the argument " + name + "=VALUE is missing")
}

func number(name string) int { return must(strconv.Atoi(text(name))) }

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func peakKiB() int {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	return must(strconv.Atoi(strings.Fields(rest)[0]))
}

func percentile(all []time.Duration, perMille int) time.Duration {
	slices.Sort(all)
	return all[len(all)*perMille/1000]
}

func newClient() *kgo.Client {
	codecs := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(text("bootstrap")),
		kgo.ProducerLinger(time.Duration(number("linger_ms")) * time.Millisecond),
		kgo.ProducerBatchMaxBytes(int32(number("batch"))),
		kgo.ProducerBatchCompression(codecs[text("codec")]),
		kgo.MaxBufferedRecords(number("franz_queue")),
		kgo.DisableClientMetrics(),
	}
	if text("ca") != "" {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(text("ca"))))
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
	}
	return must(kgo.NewClient(options...))
}

type driver struct {
	client        *kgo.Client
	corpus        []byte
	size          int
	keys          [65536][]byte
	topics        []string
	records       sync.Pool
	acknowledged  atomic.Int64
	delays, calls []time.Duration
}

func newDriver() *driver {
	d := &driver{client: newClient(), corpus: must(os.ReadFile(text("corpus"))), size: number("size")}
	d.records.New = func() any { return new(kgo.Record) }
	if number("keyed") != 0 {
		for i := range d.keys {
			d.keys[i] = fmt.Appendf(nil, "user-%011d", i*7919)
		}
	}
	for i := range number("topics") {
		d.topics = append(d.topics, fmt.Sprintf("%s-%d", text("topic"), i))
	}
	return d
}

func (d *driver) send(i int, done func(*kgo.Record, error)) {
	topic, at := d.topics[0], (i*d.size)&(4<<20-1)
	if len(d.topics) > 1 {
		topic = d.topics[i%len(d.topics)]
	}
	record := d.records.Get().(*kgo.Record)
	*record = kgo.Record{Topic: topic, Key: d.keys[i&65535], Value: d.corpus[at : at+d.size]}
	d.client.Produce(context.Background(), record, done)
}

func (d *driver) finish(record *kgo.Record, err error) {
	if err == nil {
		d.acknowledged.Add(1)
	}
	d.records.Put(record)
}

func (d *driver) throughputPass(count int) {
	threads, done := number("threads"), d.finish
	var senders sync.WaitGroup
	for n := range threads {
		senders.Go(func() {
			for i, last := count*n/threads, count*(n+1)/threads; i < last; i++ {
				d.send(i, done)
			}
		})
	}
	senders.Wait()
	check(d.client.Flush(context.Background()))
}

// time.Sleep can round a short wait up to a millisecond, which would send in larger bursts than the other drivers do.
func sleepUntil(due time.Time) {
	if wait := time.Until(due); wait > 0 {
		length := syscall.NsecToTimespec(int64(wait))
		_ = syscall.Nanosleep(&length, nil) // A signal only ends the wait early.
	}
}

func (d *driver) latencyPass(count int) {
	rate, finished := number("rate"), make(chan struct{}, 1)
	d.delays, d.calls = make([]time.Duration, count), make([]time.Duration, count)
	start := time.Now()
	for i := range count {
		if rate > 0 {
			sleepUntil(start.Add(time.Duration(i * int(time.Second) / rate)))
		}
		before := time.Now()
		d.send(i, func(record *kgo.Record, err error) {
			d.delays[i] = time.Since(before)
			d.finish(record, err)
			if rate == 0 {
				finished <- struct{}{}
			}
		})
		d.calls[i] = time.Since(before)
		if rate == 0 {
			<-finished
		}
	}
	check(d.client.Flush(context.Background()))
}

func main() {
	debug.SetGCPercent(400)
	d := newDriver()
	pass := d.throughputPass
	if text("measure") == "latency" {
		pass = d.latencyPass
	}
	pass(number("records") / 4)
	d.acknowledged.Store(0)
	cpuBefore, start := cpuSeconds(), time.Now()
	pass(number("records"))
	result := map[string]any{
		"wall_s": time.Since(start).Seconds(), "cpu_s": cpuSeconds() - cpuBefore,
		"acknowledged": d.acknowledged.Load(), "peak_kib": peakKiB(),
	}
	if d.delays != nil {
		result["p50_ns"], result["p99_ns"] = percentile(d.delays, 500), percentile(d.delays, 990)
		result["send_p999_ns"] = percentile(d.calls, 999)
	}
	check(json.NewEncoder(os.Stdout).Encode(result))
}
