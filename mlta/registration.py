"""Makes this package's classes known to the Auto classes and `transformers.pipeline`, on import."""

from transformers import AutoConfig, AutoModel, AutoProcessor, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from mlta.question_answering import TASK, KnowledgeBaseQAPipeline
from mlta.shipped import FAMILIES
from mlta.tokenization import CharacterTokenizer, GloveTokenizer

for (model, processor), tokenizer in zip(FAMILIES.values(), (CharacterTokenizer, GloveTokenizer), strict=True):
    config = model.config_class
    AutoConfig.register(config.model_type, config)
    AutoModel.register(config, model)
    AutoTokenizer.register(config, tokenizer_class=tokenizer)
    AutoProcessor.register(config, processor)
PIPELINE_REGISTRY.register_pipeline(TASK, KnowledgeBaseQAPipeline, pt_model=AutoModel, type="text")
