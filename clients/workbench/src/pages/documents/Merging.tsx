/** Another writer changed the document under the editor. */

import type { DocumentText } from "mnemon-client/protocol";
import { useMemo, useState } from "preact/hooks";
import { type Phrase, t } from "../../language/text.ts";
import { Button } from "../../ui/Button.tsx";
import { BothSides } from "../../ui/Conflict.tsx";
import { Notice } from "../../ui/feedback.tsx";
import { type Options, Select } from "../../ui/forms.tsx";
import { Comparison } from "./Comparison.tsx";
import { changedFields, FIELD_NAMES, type FieldName, type Fields, fieldsOf } from "./fields.ts";
import { type Choice, type Clash, merge, type Part, settle } from "./merge.ts";

const LABELS: Record<FieldName, Phrase> = {
  title: "Title",
  description: "Description",
  content: "Text",
  sourcePaths: "Source files",
};

function partsOf(name: FieldName, base: Fields, mine: Fields, theirs: Fields): Part[] {
  const parts = merge(base[name], mine[name], theirs[name]);
  const areDistinct = new Set([base[name], mine[name], theirs[name]]).size === 3;
  return name !== "content" && areDistinct ? [{ mine: mine[name], theirs: theirs[name] }] : parts;
}

export function Merging(props: {
  base: Fields;
  /** Of `base`. */
  revision: number;
  mine: Fields;
  latest: DocumentText;
  onMerged: (fields: Fields) => void;
}) {
  const { base, mine, latest, onMerged } = props;
  const theirs = fieldsOf(latest);
  const [choices, setChoices] = useState<Record<string, Choice>>({});
  const fields = useMemo(
    () => FIELD_NAMES.map((name) => ({ name, parts: partsOf(name, base, mine, theirs) })),
    [base, mine, latest],
  );
  const choiceAt = (name: FieldName, place: number) =>
    choices[`${name} ${place}`] ?? (name === "content" ? "both" : "mine");
  const merged = () => {
    const texts = fields.map(({ name, parts }) => [
      name,
      parts
        .map((part, place) =>
          typeof part === "string" ? part : settle(part, choiceAt(name, place)),
        )
        .join(""),
    ]);
    return Object.fromEntries(texts) as Fields;
  };
  const clashes = fields.flatMap(({ name, parts }) =>
    parts.flatMap((part, place) => (typeof part === "string" ? [] : { name, place, clash: part })),
  );
  return (
    <>
      <Notice
        tone="warn"
        title={t("Someone else changed this document while you were editing")}
        actions={
          <>
            <Button
              tone="primary"
              label={clashes.length ? t("Merge") : t("Keep both")}
              onClick={() => onMerged(merged())}
            />
            <Button
              label={t("Keep mine")}
              onClick={() => onMerged({ ...theirs, ...changedFields(base, mine) })}
            />
          </>
        }
      >
        <div class="stack tight">
          <p>
            {t("Their changes are below. Choose how to go on, then save. Every revision is kept.")}
          </p>
          {clashes.map(({ name, place, clash }) => (
            <Choosing
              key={`${name} ${place}`}
              name={name}
              clash={clash}
              choice={choiceAt(name, place)}
              onChoose={(choice) => setChoices({ ...choices, [`${name} ${place}`]: choice })}
            />
          ))}
        </div>
      </Notice>
      <Comparison id={latest.id} from={props.revision} to={latest.revision} />
    </>
  );
}

function Choosing(props: {
  name: FieldName;
  clash: Clash;
  choice: Choice;
  onChoose: (choice: Choice) => void;
}) {
  const label = t("Changed by both: {field}", { field: t(LABELS[props.name]) });
  const sides: Options = [
    ["mine", t("Use mine")],
    ["theirs", t("Use theirs")],
  ];
  const shown = (text: string) => text.trim() || t("(removed)");
  return (
    <>
      <div class="cluster">
        <strong class="grow">{label}</strong>
        <Select
          label={label}
          value={props.choice}
          options={props.name === "content" ? [["both", t("Use both")], ...sides] : sides}
          onChange={(choice) => props.onChoose(choice as Choice)}
        />
      </div>
      <BothSides theirs={shown(props.clash.theirs)} mine={shown(props.clash.mine)} />
    </>
  );
}
