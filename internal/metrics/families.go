package metrics

import "github.com/prometheus/client_golang/prometheus"

// docs/monitoring.md has the table of these, and a test keeps it true.

var (
	briefBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60}
	workBuckets  = []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 10, 30, 120, 600, 3600}
	lifeBuckets  = []float64{.01, .05, .25, 1, 5, 30, 120, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600}
)

// counts are the metrics that change as things happen.
type counts struct {
	started, ended, turns, loads, retries, parked, acts, refused, ticks, skips, attempts *prometheus.CounterVec
	life, turnTime, lateness, attemptTime                                                *prometheus.HistogramVec
	running                                                                              *prometheus.GaugeVec

	all []prometheus.Collector
}

func newCounts() (c counts) {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "durajet_" + name, Help: help}, withHub(labels))
		c.all = append(c.all, vec)
		return vec
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		vec := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "durajet_" + name, Help: help, Buckets: buckets}, withHub(labels))
		c.all = append(c.all, vec)
		return vec
	}
	c.started = counter("instances_started_total", "Instances started.", "orchestration")
	c.ended = counter("instances_ended_total", "Instances that ended.", "orchestration", "status")
	c.life = histogram("instance_duration_seconds", "Time from an instance's first turn to its end.", lifeBuckets, "orchestration")
	c.turns = counter("turns_total", "Turns stored.", "orchestration")
	c.turnTime = histogram("turn_duration_seconds", "Time to load an instance, run its code and store the turn.", briefBuckets)
	c.loads = counter("cache_misses_total", "Histories that were read because their instance was not in memory.")
	c.lateness = histogram("timer_lateness_seconds", "How long after its time the last timer of a turn fired.", briefBuckets)
	c.retries = counter("retries_total", "Attempts of activities and children after a call's first.", "orchestration")
	c.parked = counter("calls_parked_total", "Calls that their retry policy left to an operator.", "orchestration")
	c.acts = counter("operator_acts_total", "Orders from outside that changed an instance, a breaker or a schedule.", "act")
	c.refused = counter("rejections_total", "Messages that were refused.", "reason")
	c.ticks = counter("schedule_ticks_started_total", "Ticks that started an instance.")
	c.skips = counter("schedule_ticks_skipped_total", "Ticks that started none.", "reason")
	c.attempts = counter("attempts_total", "Runs of an activity's code.", "activity", "outcome")
	c.attemptTime = histogram("attempt_duration_seconds", "How long an activity's code ran.", workBuckets, "activity")
	c.running = prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "durajet_attempts_running", Help: "Attempts in progress."}, withHub([]string{"activity"}))
	c.all = append(c.all, c.running)
	return c
}

// gauges are the metrics that are read at a scrape.
var gauges []*prometheus.Desc

func gauge(name, help string, labels ...string) *prometheus.Desc {
	gauges = append(gauges, prometheus.NewDesc("durajet_"+name, help, labels, nil))
	return gauges[len(gauges)-1]
}

func withHub(labels []string) []string { return append([]string{"hub"}, labels...) }

// Those of one process, which add up.
var (
	connected      = gauge("nats_connected", "1 while the role is connected to NATS.", "role")
	partitionsHeld = gauge("partitions_held", "Partitions that this process serves.", "hub")
	cacheBytes     = gauge("cache_bytes", "Estimated size of the idle instances in memory.", "hub")
	cacheLimit     = gauge("cache_limit_bytes", "The size at which instances leave the cache.", "hub")
	blocked        = gauge("instances_blocked", "Instances of this process's partitions whose code cannot go on.", "hub", "orchestration")
	breakers       = gauge("breakers", "Breakers in use that this process keeps.", "hub", "activity", "state")
	tasksHeld      = gauge("tasks_held", "Tasks that wait at a breaker or a limit that this process keeps.", "hub", "activity")
)

// Those of a whole hub, which every process gives alike.
var (
	hubUp         = gauge("hub_up", "1 if the hub could be read.", "hub")
	hubPartitions = gauge("hub_partitions", "Partitions that the hub has.", "hub")
	orchestrators = gauge("hub_orchestrators", "Orchestrators that answer a ping.", "hub")
	inboxMessages = gauge("hub_inbox_messages", "Messages in the intake and the inbox that are not dealt with.", "hub")
	inboxLag      = gauge("hub_inbox_lag_seconds", "Age of the oldest message that is not dealt with.", "hub")
	workers       = gauge("hub_workers", "Workers of the activity that answer a ping.", "hub", "activity")
	backlogTasks  = gauge("hub_backlog_tasks", "Tasks that no worker has taken; packs are estimated from a sample.", "hub", "activity")
	backlogAge    = gauge("hub_backlog_age_seconds", "Age of the oldest task that no worker has taken.", "hub", "activity")
	takenMessages = gauge("hub_taken_messages", "Tasks, or packs of them, that workers have taken and not finished.", "hub", "activity")
	hubInstances  = gauge("hub_instances", "Instances that exist.", "hub", "status")
)
