// The messages that wait. After a stop or a failure they are held, and only the user lets one go.
import type { Message } from "../model.ts";

export class Queue {
  /** How many at the front may go. The others are held. */
  #free = 0;
  /** How many were free when the agent failed to start, and go once it has. */
  #owed = 0;

  /** `messages` is changed in place. */
  constructor(private readonly messages: Message[]) {}

  get hasNext(): boolean {
    return this.#free > 0;
  }

  /** Behind those that are free, and ahead of those that are held. */
  add(message: Message): void {
    this.releaseOwed();
    this.messages.splice(this.#free++, 0, message);
  }

  putBack(message: Message): void {
    this.messages.unshift(message);
    this.#free++;
  }

  next(): Message | undefined {
    return this.hasNext ? this.remove(this.messages[0].id) : undefined;
  }

  remove(id: string): Message | undefined {
    const index = this.messages.findIndex((message) => message.id === id);
    if (index < 0) return undefined;
    if (index < this.#free) this.#free--;
    if (index < this.#owed) this.#owed--;
    return this.messages.splice(index, 1)[0];
  }

  hold(): void {
    this.#free = 0;
  }

  holdUntilStarted(): void {
    this.#owed += this.#free;
    this.#free = 0;
  }

  releaseOwed(): void {
    [this.#free, this.#owed] = [this.#free + this.#owed, 0];
  }
}
