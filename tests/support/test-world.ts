import { expect, onTestFinished } from 'vitest';
import { createWorld, type World, type WorldOptions } from './world.ts';

/** A world that ends with the running test, and fails it if the model had to refuse a request. */
export async function testWorld(options?: WorldOptions): Promise<World> {
  const world = await createWorld(options);
  onTestFinished(async () => {
    await world.close();
    expect(world.model.refusals).toEqual([]);
  });
  return world;
}
