import { t } from "../../language/text.ts";
import { Command } from "../../ui/Command.tsx";
import { Page, Section } from "../../ui/layout.tsx";
import { Agents } from "./Agents.tsx";
import { LearnButton } from "./Learn.tsx";

export function StartPage() {
  return (
    <Page title={t("Get started")} about={t("After these two steps, memory fills by itself.")}>
      <FirstSteps />
    </Page>
  );
}

export function FirstSteps() {
  return (
    <>
      <Section
        title={t("Connect an agent")}
        about={t("It then gets what it needs with each prompt, and saves what it learns.")}
      >
        <Agents />
        <p class="muted">{t("In a terminal, this connects every agent that is installed:")}</p>
        <Command words="setup" />
      </Section>
      <Section
        title={t("Learn from this project")}
        about={t("Its commits and past conversations already hold much of what an agent needs.")}
        actions={<LearnButton />}
      >
        <Command words="learn" />
      </Section>
    </>
  );
}
