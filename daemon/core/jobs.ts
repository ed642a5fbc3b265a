// Background jobs, as the log tells of them. They belong to the session, and outlive its turns.
import type { Event } from '../../shared/events/index.ts';
import type { JobEnd, StartedJob } from '../../shared/events/tool.ts';

const REMEMBERED_ENDS = 200;

/** `isNews` until the model has been told of its end. */
export type Job = StartedJob & { started: string; end: (JobEnd & { time: string; isNews: boolean }) | null };

export function evolveJobs(jobs: Job[], event: Event): Job[] {
  switch (event.type) {
    case 'tool.finished': {
      const { job } = event.data;
      if (!job) return jobs;
      const kept = jobs.filter(({ end }, index) => !end || index >= jobs.length - REMEMBERED_ENDS);
      return [...kept, { ...job, started: event.time, end: null }];
    }
    case 'job.ended': {
      const { id, ...how } = event.data;
      return jobs.map((job) =>
        job.id === id && !job.end ? { ...job, end: { ...how, time: event.time, isNews: true } } : job,
      );
    }
    case 'message.added':
      return event.data.kind === 'jobs'
        ? jobs.map((job) => ({ ...job, end: job.end && { ...job.end, isNews: false } }))
        : jobs;
    case 'session.forked':
    case 'session.imported':
      return [];
    default:
      return jobs;
  }
}

export const jobNews = (jobs: readonly Job[]): string =>
  jobs
    .flatMap(({ id, end, output }) =>
      end?.isNews ? `The background job ${id} ${end.detail}. Its output is in ${output}` : [],
    )
    .join('\n');
