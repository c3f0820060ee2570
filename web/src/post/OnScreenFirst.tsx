import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const PAUSE = 250;
const NEAR = "60px";

/**
 * Keeps a card that is out of sight as it was until changes pause, or until it scrolls into view.
 * Stepping through timeframes then costs only what can be seen. Another `post` is drawn at once.
 */
export function OnScreenFirst({ post, children }: { post: unknown; children: ComponentChildren }) {
  const holder = useRef<HTMLDivElement>(null);
  const [visible, setVisible] = useState(true);
  const [due, setDue] = useState<ComponentChildren>();
  const drawn = useRef(children);
  const drawnPost = useRef(post);
  if (visible || due === children || drawnPost.current !== post) drawn.current = children;
  drawnPost.current = post;
  const stale = drawn.current !== children;

  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => setVisible(entries[entries.length - 1].isIntersecting),
      { rootMargin: NEAR },
    );
    observer.observe(holder.current?.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    const timer = stale ? setTimeout(() => setDue(children), PAUSE) : undefined;
    return () => clearTimeout(timer);
  }, [stale, children]);

  return (
    <div ref={holder} class="on-screen-first" aria-busy={stale}>
      {drawn.current}
    </div>
  );
}
