import type { ComponentChildren } from "preact";
import { navigate, type Params, pageHref } from "../address";
import { Icon } from "./Icon";
import { t } from "./strings";

interface LinkProps {
  page: string;
  params?: Params;
  class?: string;
  title?: string;
  current?: boolean;
  children: ComponentChildren;
}

/** The attributes of a link within the app, for an `a` in HTML or in a chart. */
export function linkTo(page: string, params?: Params) {
  const href = pageHref(page, params);
  const onClick = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(href);
  };
  return { href, onClick };
}

export function Link({ page, params, current, ...rest }: LinkProps) {
  return <a {...linkTo(page, params)} aria-current={current ? "page" : undefined} {...rest} />;
}

/** A post's own link. It comes from the log, so anything but a web address is dropped. */
export function OriginalLink({ href }: { href: string | null | undefined }) {
  if (!href || !/^https?:\/\//i.test(href)) return null;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer" aria-label={t("original")} title={href}>
      <Icon name="external" size={13} />
    </a>
  );
}
