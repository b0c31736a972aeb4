/** Markdown becomes elements, never an HTML string: markup stays text, and nothing is fetched. */

import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";

/** Parsing some inputs takes quadratic time, which must not freeze the page. */
const LONGEST_PARSED = 200_000;
const LONGEST_PARAGRAPH = 8_000;

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0" };

class BoundedLexer extends Lexer {
  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if (source.length <= LONGEST_PARAGRAPH) return super.inlineTokens(source, tokens);
    tokens.push({ type: "text", raw: source, text: source });
    return tokens;
  }
}

export function Markdown({ text }: { text: string }) {
  return (
    <div class="prose">{useMemo(() => parsed(text) ?? <p class="text">{text}</p>, [text])}</div>
  );
}

function parsed(text: string): ComponentChildren {
  try {
    return text.length > LONGEST_PARSED ? null : elements(new BoundedLexer().lex(text));
  } catch {
    return null; // nested more deeply than the stack allows
  }
}

function elements(tokens: Token[] = []): ComponentChildren {
  return (tokens as MarkedToken[]).map(element);
}

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "heading":
      // The page and the document's title take the first two levels.
      return h(
        token.depth < 3 ? "h3" : "h4",
        { class: `depth-${token.depth}` },
        elements(token.tokens),
      );
    case "paragraph":
      return <p>{elements(token.tokens)}</p>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, elements(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "list": {
      const items = token.items.map((item) => h("li", null, elements(item.tokens)));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table": {
      const row = (cells: typeof token.header, tag: "th" | "td") =>
        h("tr", null, ...cells.map((cell) => h(tag, null, elements(cell.tokens))));
      return (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls, by keyboard too.
        <table tabIndex={0}>
          <thead>{row(token.header, "th")}</thead>
          <tbody>{token.rows.map((cells) => row(cells, "td"))}</tbody>
        </table>
      );
    }
    case "link":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer noopener">
          {elements(token.tokens)}
        </a>
      ) : (
        token.raw
      );
    case "text":
      return token.tokens
        ? elements(token.tokens)
        : token.text.replace(/&(amp|lt|gt|quot|nbsp);/g, (_, name) => ENTITIES[name] ?? "");
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}
