# A session is a long chain of short steps, and each waits on these.
history.transferProcessorMaxPollRPS:
  - value: 2000
history.timerProcessorMaxPollRPS:
  - value: 2000
history.timerProcessorMaxTimeShift:
  - value: 10ms

# One worker serves each task queue, so more partitions would only add forwarding.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
