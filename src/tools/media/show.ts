import { basename, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { UserError } from '../../protocol/errors.ts';
import { pathRules } from '../path-rules.ts';
import type { Media, Outcome, ToolContext } from '../types.ts';
import { fitImage } from './image.ts';
import { mediaTypeOf, PDF } from './kind.ts';
import { showPdf } from './pdf.ts';

/** With a copy in the scratch folder, the agent can read on. */
async function showLoosePdf({ name, content }: Media, context: ToolContext) {
  const { workspace, scratch } = context;
  const file = `${crc32(content).toString(36)}-${basename(name)
    .replace(/[^\w.-]/g, '_')
    .slice(-100)}`;
  const { path, shown, zone } = await workspace.locate(join(scratch, file), pathRules(context));
  if (zone === 'scratch') await workspace.replace(path, null, content);
  return showPdf(shown, content, context);
}

/** What a model gets of an image or a PDF that is no file of its workspace. One that cannot be read gives the cause. */
export async function showMedia(
  file: Media,
  context: ToolContext,
): Promise<{ text: string; media: Media[]; problem?: string }> {
  const shown = mediaTypeOf(file.content) === PDF ? showLoosePdf(file, context) : fitImage(file.name, file.content);
  return shown.catch((error) => {
    if (error instanceof UserError) return { text: `[Left out: ${error.message}]`, media: [], problem: error.message };
    throw error;
  });
}

/** Another program's result, with its images and PDFs as a model can take them. */
export async function withMediaShown(outcome: Outcome, context: ToolContext): Promise<Outcome> {
  const shown = [];
  for (const file of outcome.media ?? []) shown.push(await showMedia(file, context));
  const text = [outcome.text, ...shown.map((each) => each.text)].join('\n');
  return { ...outcome, text, media: shown.flatMap(({ media }) => media) };
}
