// Keeps a list at its end while it grows, until the reader leaves. The list's own `scrollToIndex` goes on pulling for as
// long as rows change size, so nobody could scroll up from a reply that streams.
import { type ComponentProps, useEffect, useRef, useState } from 'react';

const NEAR_END = 48;
/** How long a scroll may follow from the reader's gesture, or from a change in what is drawn. */
const LINGERS_MS = 500;
const UPWARD_KEYS = ['ArrowUp', 'PageUp', 'Home', 'Tab'];

const isRecent = (time: number): boolean => Date.now() - time < LINGERS_MS;

/** `scroller` is for the element that scrolls, whose one child is the list. */
type Scrolling = { isAtEnd: boolean; goToEnd(): void; scroller: ComponentProps<'section'> };

export function useScrolling(onUp: (offset: number) => void): Scrolling {
  const ref = useRef<HTMLElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const last = useRef({ offset: 0, gesture: 0, change: 0 }).current;
  const noteGesture = (isOne: boolean): void => {
    if (isOne) last.gesture = Date.now();
  };

  useEffect(() => {
    const element = ref.current;
    if (!isAtEnd || !element?.firstElementChild) return;
    const pin = (): void => {
      last.change = Date.now();
      if (!isRecent(last.gesture)) element.scrollTop = element.scrollHeight;
    };
    pin();
    const afterGesture = isRecent(last.gesture) ? setTimeout(pin, LINGERS_MS) : undefined;
    // Rows are measured once they are drawn. A fold that the reader opens later moves nothing.
    const observer = new ResizeObserver(() => isRecent(last.change) && pin());
    for (const one of [element, element.firstElementChild]) observer.observe(one);
    return () => {
      clearTimeout(afterGesture);
      observer.disconnect();
    };
  });

  return {
    isAtEnd,
    goToEnd() {
      last.gesture = 0;
      setAtEnd(true);
    },
    scroller: {
      ref,
      onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) {
        const goesUp = scrollTop < last.offset;
        last.offset = scrollTop;
        // A card that goes, and text that then arrives, move it from the end too.
        const isByReader = isRecent(last.gesture) || !isRecent(last.change);
        if (scrollHeight - clientHeight - scrollTop < NEAR_END) setAtEnd(true);
        else if (goesUp && isByReader) setAtEnd(false);
        if (goesUp) onUp(scrollTop);
      },
      onWheel: ({ deltaY }) => noteGesture(deltaY < 0),
      onTouchMove: () => noteGesture(true),
      onPointerDown: ({ target, currentTarget }) => noteGesture(target === currentTarget),
      onKeyDown: ({ key }) => noteGesture(UPWARD_KEYS.includes(key)),
    },
  };
}
