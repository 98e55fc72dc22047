// Package examples is the sample hub "demo": a file for each pattern, written to be copied.
//
// The activities only pretend to call other services, so every sample runs as it is.
package examples

import "github.com/durajet/durajet/pkg/durable"

// Hub is the name of the hub that serves the samples.
const Hub = "demo"

// Bindings is every sample orchestration and activity. Each role takes what it can run.
func Bindings() []durable.Binding {
	return []durable.Binding{
		Hello.Bind(hello), Greet.Bind(greet),
		Flaky.Bind(flaky), Unreliable.Bind(unreliable),
		Sleep.Bind(sleep), WallClock.Bind(wallClock),
		Approval.Bind(approval), Notify.Bind(notify),
		Counter.Bind(counter),
		HelloLocal.Bind(helloLocal),
		FanOut.Bind(fanOut),
		Trip.Bind(trip), Reserve.Bind(reserve), Unreserve.Bind(unreserve),
		Cart.Bind(cart), LookUpPrice.Bind(lookUpPrice),
		Import.Bind(importFile), ImportRows.Bind(importRows),

		RetryFixed.Bind(retryWith(fixed)),
		RetryExponential.Bind(retryWith(exponential)),
		RetryCapped.Bind(retryWith(capped)),
		RetryTimeLimited.Bind(retryWith(timeLimited)),
		RetryTransient.Bind(callAPIWith(transient)), CallAPI.Bind(callAPI),
		RetryByStatus.Bind(callAPIWith(byStatus)),
		RetryUnlessRefused.Bind(callAPIWith(unlessRefused)),
		RetryParked.Bind(retryWith(parked)),
		Release.Bind(release), Deploy.Bind(deploy),
		Booking.Bind(booking), HoldSeat.Bind(updateSeat), FreeSeat.Bind(updateSeat), PayFare.Bind(payFare),
		CircuitBreaker.Bind(circuitBreaker),
		Crawl.Bind(crawl), FetchPage.Bind(fetchPage),

		Timeout.Bind(timeout), BuildReport.Bind(buildReport),
		Monitor.Bind(monitor), CheckJob.Bind(checkJob),
		Scheduled.Bind(scheduled), RunJob.Bind(runJob),
		Cron.Bind(runOnSchedule),
		Session.Bind(session),
		Reminders.Bind(reminders),
		LongWait.Bind(longWait),
	}
}
